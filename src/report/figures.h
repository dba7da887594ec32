// Measured numbers as text. What is not known is empty.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "report/report.h"

namespace cuvet {

// Three significant digits, or all the whole ones: "0.0123", "41.2 W", "12,345 J".
std::string figure(std::optional<double> value, std::string_view unit = "");

// "61 C", "87%"
std::string whole(std::optional<double> value, std::string_view unit = "");

// "25%" for 0.25. A share that is not 0 never reads so.
std::string share_text(std::optional<double> share);

// "250 us", "12.3 s", "2 h 05 min"
std::string duration_text(double seconds);

// Leaves out the columns that have nothing in them.
Table without_empty_columns(Table table);

}  // namespace cuvet
