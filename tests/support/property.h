// Seeded property tests. RapidCheck is slow to compile, so it stays behind this header.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace cuvet::test {

// Draws the random choices of one case. A failing case is shrunk towards the low ends.
class Dice {
 public:
  int between(int low, int high);  // Both included.
  bool flip() { return between(0, 1) == 1; }

  template <class T>
  T pick(const std::vector<T>& choices) {
    return choices[between(0, static_cast<int>(choices.size()) - 1)];
  }

  // The bytes with a few overwritten, and sometimes the end cut off.
  std::string mutate(std::string bytes);
};

// Runs `property` on many cases, the same on every run. A case fails by throwing.
void for_all(int cases, const std::function<void(Dice&)>& property);

// Throws unless `holds`.
void require(bool holds, const std::string& what);

}  // namespace cuvet::test
