// Changes to the layout of a shared array that remove its bank conflicts.
#pragma once

#include <optional>
#include <span>

#include "warp/memory_cost.h"

namespace cuvet::warp {

// Both map a byte offset in the array to a new one.
struct Padding {
  uint32_t row_bytes;
  uint32_t pad_bytes;  // After each row.

  uint64_t operator()(uint64_t offset) const { return offset + offset / row_bytes * pad_bytes; }
};

// CuTe's Swizzle<bits, base, shift>, on bytes.
struct Swizzle {
  uint32_t bits;
  uint32_t base;
  uint32_t shift;

  uint64_t mask() const { return low_bits(bits) << base; }
  uint64_t operator()(uint64_t offset) const { return offset ^ (offset >> shift & mask()); }
};

struct LayoutFix {
  std::optional<Padding> padding;
  std::optional<Swizzle> swizzle;
};

template <class Layout>
WarpAccess rearranged(WarpAccess access, const Layout& layout) {
  for (const unsigned lane : access.lanes) access.offsets[lane] = layout(access.offsets[lane]);
  return access;
}

inline bool has_conflict(const AccessCost& cost) { return cost.actual > cost.unavoidable; }

// The layouts under which none of an array's accesses conflicts. Offsets count from its start.
LayoutFix find_layout_fix(std::vector<WarpAccess> accesses);

}  // namespace cuvet::warp
