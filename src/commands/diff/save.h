// The files that `diff` writes.
#pragma once

#include <string>

#include "commands/diff/release.h"
#include "report/report.h"

namespace cuvet {

// Writes the baseline of a release whose details have been read, and says so in the report. A
// damaged file is an Error, since the baseline would lack it without a sign.
void save_baseline(const Release& release, const std::string& path, Report& report);

// Writes the version script that hides what the release's libraries leak.
void save_version_script(const Release& release, const std::string& path, Report& report);

}  // namespace cuvet
