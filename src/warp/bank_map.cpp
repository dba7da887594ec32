#include "warp/bank_map.h"

namespace cuvet::warp {

BankMap map_banks(const Conflict& conflict) {
  BankMap map{conflict.worst};
  const unsigned phase_size = conflict.worst.phase_size();
  uint32_t deepest = 0;
  for (unsigned first = 0; first < warp_size; first += phase_size) {
    WarpAccess candidate = conflict.worst;
    candidate.lanes = candidate.lanes & LaneSet::run(first, phase_size);
    if (const uint32_t depth = shared_cost(candidate).actual; depth > deepest) {
      deepest = depth;
      map.phase = candidate;
    }
  }
  const LayoutFix& fix = conflict.array->fix;
  if (fix.padding)
    map.fixed = rearranged(map.phase, *fix.padding);
  else if (fix.swizzle)
    map.fixed = rearranged(map.phase, *fix.swizzle);
  return map;
}

}  // namespace cuvet::warp
