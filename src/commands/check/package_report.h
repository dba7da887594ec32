// The part of a check's report that has a row for each package.
#pragma once

#include "commands/check/check.h"

namespace cuvet {

// Whether the inputs are made of packages, rather than of files and programs.
bool has_package_rows(const CheckResult& result);

void add_package_blocks(const CheckResult& result, Report& report);
void add_package_json(const CheckResult& result, Json& json);

}  // namespace cuvet
