#include "binary/elf/ld_cache.h"
#include "binary/elf/string_table.h"

namespace cuvet {

LdCache read_ld_cache(Bytes file) {
  struct Entry {
    int32_t flags;
    uint32_t name;
    uint32_t path;
    uint32_t unused;
    uint64_t hardware;
  };
  constexpr uint64_t header_size = 48;
  if (file.starts_with("ld.so-1.7.0"))
    file = file.from(round_up(16 + 12 * uint64_t{file.read<uint32_t>(12)}, 8));
  if (!file.starts_with("glibc-ld.so.cache1.1"))
    throw Malformed(file.origin(), "this is not glibc's library cache");
  StringTable strings(file);
  LdCache cache;
  for (uint64_t i = 0, count = file.read<uint32_t>(20); i < count; ++i)
    if (const auto entry = file.read<Entry>(header_size + i * sizeof(Entry)); entry.hardware == 0)
      cache.emplace(strings.at(entry.name), strings.at(entry.path));
  return cache;
}

}  // namespace cuvet
