#include "cli/text_style.h"

#include <sys/ioctl.h>
#include <unistd.h>

namespace cuvet {
namespace {

std::string_view environment_value(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

size_t terminal_width(int stream) {
  constexpr size_t widest_prose = 110;
  winsize size{};
  if (::ioctl(stream, TIOCGWINSZ, &size) != 0) return 0;
  return std::min<size_t>(size.ws_col, widest_prose);
}

}  // namespace

TextStyle text_style(std::string_view colour, int stream) {
  const bool terminal = ::isatty(stream) != 0;
  const bool wanted = environment_value("NO_COLOR").empty() && environment_value("TERM") != "dumb";
  return {.colour = colour == "always" || (colour == "auto" && terminal && wanted),
          .width = terminal ? terminal_width(stream) : 0};
}

}  // namespace cuvet
