#pragma once

#include <map>
#include <tuple>
#include <vector>

#include "package/inventory.h"
#include "platform/target.h"

namespace cuvet {

// Where the bytes of some files go. Images, framing and host add up to the total.
struct SizeBreakdown {
  struct Row {
    size_t images = 0;
    uint64_t stored = 0;
    uint64_t unpacked = 0;
    std::vector<size_t> selected;  // Per target.
  };
  using Key = std::tuple<Fatbin::Role, ImageKind, Arch>;

  std::map<Key, Row> rows;
  uint64_t images = 0;   // As stored.
  uint64_t framing = 0;  // Fatbin headers and padding.
  uint64_t host = 0;     // Everything else.
  uint64_t total = 0;
};

SizeBreakdown break_down(const std::vector<const Binary*>& binaries,
                         const std::vector<Target>& targets);

}  // namespace cuvet
