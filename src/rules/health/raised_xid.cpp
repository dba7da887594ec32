#include "rules/health/raised_xid.h"

#include <fmt/format.h>

#include "base/lists.h"
#include "base/prose.h"
#include "platform/host_tables.h"
#include "rules/health/rules.h"

namespace cuvet {

std::string RaisedXid::text(uint64_t count) const {
  return fmt::format("Xid {}{}{}{}", code,
                     count > 1 ? fmt::format(" ({})", counted(count, "time")) : "",
                     meaning.empty() ? "" : ": ", meaning);
}

RaisedXid raised_xid(const Catalog& catalog, int code) {
  const auto xid = host::find_xid(catalog, code);
  if (!xid) return {code, &rule::other_xid, "", "run `cuvet doctor`"};
  const auto* named =
      first_where(rule::health_rules, [&](const Rule* rule) { return rule->id == xid->cause; });
  return {code, named ? *named : &rule::other_xid, xid->meaning, xid->action, xid->notice};
}

}  // namespace cuvet
