#pragma once

#include <fmt/format.h>

#include <cerrno>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <system_error>

namespace cuvet {

// A job cannot be done. The message is written for the user.
class Error : public std::runtime_error {
 public:
  template <class... Args>
  explicit Error(fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

// An input breaks its format, or passes a stated limit. Whoever opened the input adds its name.
class Malformed : public Error {
 public:
  template <class... Args>
  Malformed(uint64_t offset, fmt::format_string<Args...> format, Args&&... args)
      : Error("at offset {:#x}: {}", offset, fmt::format(format, std::forward<Args>(args)...)),
        offset_(offset) {}

  uint64_t offset() const { return offset_; }

 private:
  uint64_t offset_;
};

// What the last system call's failure means.
inline std::string errno_text() { return std::generic_category().message(errno); }

}  // namespace cuvet
