#pragma once

#include <string_view>

#include "report/printers.h"

namespace cuvet {

constexpr int no_stream = -1;

// How text for a stream should look. `colour` is the value of --color.
TextStyle text_style(std::string_view colour, int stream);

}  // namespace cuvet
