#pragma once

#include <string>

#include "base/file.h"

namespace cuvet {

// Opens what is read from start to end: a file, a pipe, or "-" for standard input. A FIFO that
// gets no writer within two seconds is refused. The Error gives the cause only.
Descriptor open_stream(const std::string& path);

}  // namespace cuvet
