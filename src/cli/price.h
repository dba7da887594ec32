#pragma once

#include <cmath>
#include <string>

#include "base/error.h"
#include "base/text.h"

namespace cuvet {

// One `--price NAME=DOLLARS`.
struct Price {
  std::string name;
  double dollars;

  static Price parse(const std::string& text) {
    const size_t equals = text.rfind('=');
    std::string_view amount = trim(std::string_view(text).substr(equals + 1));
    consume(amount, "$");
    const auto dollars = parse_number<double>(amount);
    if (equals == text.npos || !dollars || !std::isfinite(*dollars) || *dollars <= 0)
      throw Error("--price takes GPU=DOLLARS, such as h100=25000, not '{}'", text);
    return {text.substr(0, equals), *dollars};
  }
};

}  // namespace cuvet
