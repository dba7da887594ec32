// Every rule. It drives `--ignore`, `cuvet explain` and docs/rules.md.
#pragma once

#include "report/rule.h"

namespace cuvet {

Rulebook all_rules();

}  // namespace cuvet
