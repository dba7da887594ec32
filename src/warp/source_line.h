#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace cuvet::warp {

// Where an instruction came from.
template <class Text>
struct SourceLine {
  Text file;  // Empty without line info.
  uint32_t line = 0;
  uint32_t column = 0;
  uint32_t ptx_line = 0;
};

using Place = SourceLine<std::string_view>;  // It views the module's text,
using CodeLine = SourceLine<std::string>;    // and this outlives that.

inline CodeLine line_of(const Place& place) {
  return {std::string(place.file), place.line, place.column, place.ptx_line};
}

struct PressureProfile {
  CodeLine where;
  uint32_t registers;  // Live 32-bit values in the PTX.
};

}  // namespace cuvet::warp
