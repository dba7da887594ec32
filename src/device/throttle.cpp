#include "device/throttle.h"

#include <fmt/format.h>

namespace cuvet::throttle {

std::vector<std::string> names(uint64_t mask) {
  std::vector<std::string> texts;
  for (const Reason& reason : reasons) {
    if ((mask & reason.bit) != 0) texts.emplace_back(reason.text);
    mask &= ~reason.bit;
  }
  if (mask != 0) texts.push_back(fmt::format("{:#x}", mask));
  return texts;
}

}  // namespace cuvet::throttle
