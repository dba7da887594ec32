// The words of the baseline format, which its reader and writer share. Each list is in the order
// of its enumeration.
#pragma once

#include <string_view>

namespace cuvet::baseline {

constexpr std::string_view signature = "cuvet-baseline";
constexpr int version = 1;

constexpr std::string_view export_kinds[] = {"function", "data", "thread-data"};
constexpr std::string_view standings[] = {"promised", "copy", "internal"};
constexpr std::string_view type_kinds[] = {"void",     "integer", "float",  "pointer", "array",
                                           "function", "enum",    "record", "other"};
constexpr std::string_view passings[] = {"unknown", "as-bytes", "by-address"};
constexpr std::string_view exposures[] = {"open", "doubtful", "opaque"};
constexpr std::string_view roles[] = {"field", "base", "virtual-base"};

}  // namespace cuvet::baseline
