#include "warp/layout_fix.h"

#include <map>

#include "base/lists.h"

namespace cuvet::warp {
namespace {

constexpr uint32_t bank_row_bytes = bank_count * bank_bytes;

template <class Layout>
bool removes_conflicts(const Layout& layout, const std::vector<WarpAccess>& accesses) {
  return all_of(accesses, [&](const WarpAccess& access) {
    return !has_conflict(shared_cost(rearranged(access, layout)));
  });
}

// The likely lengths of the array's rows: the commonest steps from lane to lane where there is a
// conflict. Then any power of two, for an array that has no rows.
std::vector<uint32_t> row_lengths(std::span<const WarpAccess> conflicts) {
  constexpr size_t most_steps = 4;
  constexpr uint32_t shortest_row = 32;
  constexpr uint32_t longest_row = 32768;
  std::map<uint32_t, size_t> counts;
  for (const WarpAccess& access : conflicts) {
    for (const unsigned lane : access.lanes) {
      if (lane == 0 || !access.lanes.contains(lane - 1)) continue;
      const uint64_t step = access.offsets[lane] - access.offsets[lane - 1];
      if (step >= shortest_row && step <= longest_row) ++counts[step];
    }
  }
  auto lengths = map_to(counts, [](const auto& entry) { return entry.first; });
  sort_by(lengths, [&](uint32_t length) { return ~counts[length]; });
  lengths.resize(std::min(lengths.size(), most_steps));
  for (uint32_t length = bank_row_bytes; length <= longest_row; length *= 2)
    add_once(lengths, length);
  return lengths;
}

std::optional<Padding> find_padding(const std::vector<WarpAccess>& accesses,
                                    const std::vector<uint32_t>& rows, uint32_t unit) {
  for (const uint32_t row : rows)
    for (uint32_t pad = unit; row % unit == 0 && pad <= std::min(row, bank_row_bytes) / 2;
         pad += unit)
      if (removes_conflicts(Padding{row, pad}, accesses)) return Padding{row, pad};
  return std::nullopt;
}

// Bits 2 to 6 of an offset choose the bank. A swizzle stirs higher bits into them.
std::optional<Swizzle> find_swizzle(const std::vector<WarpAccess>& accesses, uint32_t unit) {
  constexpr uint32_t above_banks = 7;
  constexpr uint32_t highest_source = 14;
  for (uint32_t bits = 1; bits <= 5; ++bits)
    for (uint32_t base = std::countr_zero(unit); base + bits <= above_banks; ++base)
      for (uint32_t source = above_banks; source <= highest_source; ++source)
        if (const Swizzle swizzle{bits, base, source - base}; removes_conflicts(swizzle, accesses))
          return swizzle;
  return std::nullopt;
}

}  // namespace

LayoutFix find_layout_fix(std::vector<WarpAccess> accesses) {
  // Those with conflicts come first, since they soonest rule a layout out.
  const auto rest = std::stable_partition(accesses.begin(), accesses.end(), [](const auto& access) {
    return has_conflict(shared_cost(access));
  });
  uint32_t unit = bank_bytes;  // No access may be split, or lose its alignment.
  for (const WarpAccess& access : accesses) unit = std::max(unit, access.bytes);
  return {find_padding(accesses, row_lengths({accesses.begin(), rest}), unit),
          find_swizzle(accesses, unit)};
}

}  // namespace cuvet::warp
