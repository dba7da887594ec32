#include "support/property.h"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <sstream>

namespace cuvet::test {

int Dice::between(int low, int high) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(low, high + 1));
}

std::string Dice::mutate(std::string bytes) {
  const int last = static_cast<int>(bytes.size()) - 1;
  for (int edits = between(1, 4); edits > 0; --edits)
    bytes[between(0, last)] =
        static_cast<char>(flip() ? between(0, 255) : pick<int>({0, 1, 0x7f, 0xff}));
  if (between(0, 4) == 4) bytes.resize(between(0, last));
  return bytes;
}

void for_all(int cases, const std::function<void(Dice&)>& property) {
  rc::detail::TestParams params;
  params.seed = 20261225;
  params.maxSuccess = cases;
  const auto result = rc::detail::checkTestable(
      [&] {
        Dice dice;
        property(dice);
      },
      rc::detail::TestMetadata(), params);
  if (result.is<rc::detail::SuccessResult>()) return;
  std::ostringstream message;
  rc::detail::printResultMessage(result, message);
  ADD_FAILURE() << message.str();
}

void require(bool holds, const std::string& what) {
  if (!holds) throw std::logic_error(what);
}

}  // namespace cuvet::test
