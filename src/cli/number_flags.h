#pragma once

#include <fmt/format.h>

#include <CLI/App.hpp>
#include <optional>
#include <string>

namespace cuvet {

// CLI::Range lets a NaN through.
inline CLI::Validator number_from(double least, double most) {
  return {[=](const std::string& text) {
            const double value = std::strtod(text.c_str(), nullptr);
            return value >= least && value <= most
                       ? std::string()
                       : fmt::format("'{}' is not a number from {} to {}", text, least, most);
          },
          ""};
}

inline CLI::Option* add_number(CLI::App& flags, const std::string& name,
                               std::optional<double>& value, const std::string& help, double least,
                               double most) {
  return flags
      .add_option_function<double>(
          name, [&value](double given) { value = given; }, help)
      ->check(number_from(least, most));
}

}  // namespace cuvet
