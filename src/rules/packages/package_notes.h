// What a verdict is silent about.
#pragma once

#include <string>
#include <vector>

#include "rules/packages/compilers.h"

namespace cuvet {

struct NotJudged {
  std::string package;  // "" if it is no package's.
  std::string what;
};

// Also adds the note that lists them.
std::vector<NotJudged> find_not_judged(const Install& install, const Compilers& compilers,
                                       Faults& faults);

}  // namespace cuvet
