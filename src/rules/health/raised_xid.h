// What `watch`, `summarize` and `bench` make of an Xid that NVML reports: a number, and no more.
#pragma once

#include <string>

#include "platform/catalog.h"
#include "report/rule.h"

namespace cuvet {

struct RaisedXid {
  int code;
  const Rule* rule;     // The cause that it proves, or else `other-xid`.
  std::string meaning;  // Empty if no table has the number.
  std::string action;
  bool notice = false;  // Alone, it is no fault.

  // "Xid 79 (2 times): the GPU stopped answering on PCIe"
  std::string text(uint64_t count = 1) const;
};

RaisedXid raised_xid(const Catalog& catalog, int code);

}  // namespace cuvet
