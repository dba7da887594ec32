#include "binary/elf/static_runtime.h"

#include <cstring>
#include <set>

namespace cuvet {
namespace {

constexpr std::string_view store_to_rdi = "\xc7\x07";
constexpr std::string_view return_zero = "\x31\xc0\xc3";
constexpr uint64_t store_size = 9;  // With the return.

bool looks_like_cuda_version(uint32_t number) {
  return number >= 7000 && number < 30000 && number % 1000 < 100 && number % 10 == 0;
}

}  // namespace

std::optional<Version> static_runtime_version(const File& text) {
  constexpr uint64_t chunk_size = 64 * kib;
  Buffer buffer;
  std::set<uint32_t> seen;
  std::set<uint32_t> returned;
  // The runtime is usually linked last, so search backwards.
  for (uint64_t end = text.size(); end > 0;) {
    const uint64_t start = end - std::min(end, chunk_size);
    const Bytes chunk = text.read_up_to(start, end - start + store_size - 1, buffer);
    for (size_t at = 0; (at = chunk.view().find(store_to_rdi, at)) != std::string_view::npos &&
                        fits(at, store_size, chunk.size());
         ++at) {
      const auto number = chunk.read<uint32_t>(at + store_to_rdi.size());
      if (!looks_like_cuda_version(number)) continue;
      if (chunk.view().substr(at, store_size).ends_with(return_zero)) returned.insert(number);
      if (!seen.insert(number).second && returned.contains(number))
        return Version::from_cuda_number(static_cast<int>(number));
    }
    end = start;
  }
  return std::nullopt;
}

}  // namespace cuvet
