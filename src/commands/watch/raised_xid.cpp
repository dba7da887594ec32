#include "commands/watch/raised_xid.h"

#include <fmt/format.h>

#include "base/prose.h"
#include "host/tables.h"
#include "report/rules/host.h"

namespace cuvet {

std::string RaisedXid::text(uint64_t count) const {
  return fmt::format("Xid {}{}{}{}", code,
                     count > 1 ? fmt::format(" ({})", counted(count, "time")) : "",
                     meaning.empty() ? "" : ": ", meaning);
}

RaisedXid raised_xid(const Catalog& catalog, int code) {
  const auto xid = host::find_xid(catalog, code);
  if (!xid) return {code, &rule::other_xid, "", "run `cuvet doctor`"};
  return {code, xid->cause.empty() ? &rule::other_xid : &find_rule(xid->cause), xid->meaning,
          xid->action, xid->notice};
}

}  // namespace cuvet
