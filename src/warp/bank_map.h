// A conflict as people picture it: which lane wants which bank.
#pragma once

#include "warp/profile.h"

namespace cuvet::warp {

struct BankMap {
  WarpAccess phase;                 // Only the lanes of the phase that conflicts most.
  std::optional<WarpAccess> fixed;  // The same under the padding, or else the swizzle.
};

BankMap map_banks(const Conflict& conflict);

// The first, if the lane's access is wide.
inline uint32_t bank_of(const WarpAccess& access, unsigned lane) {
  return access.offsets[lane] / bank_bytes % bank_count;
}

}  // namespace cuvet::warp
