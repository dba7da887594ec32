#pragma once

#include <map>
#include <string>

#include "base/output.h"

namespace cuvet {

// Copies a wheel with some members replaced, and brings its RECORD up to date.
void write_wheel(const File& wheel, const std::map<std::string, File>& replaced, AtomicFile& out);

}  // namespace cuvet
