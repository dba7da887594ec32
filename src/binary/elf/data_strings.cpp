#include "binary/elf/data_strings.h"

#include <cstring>
#include <functional>

namespace cuvet {
namespace {

// Calls `accept` with what follows each occurrence of `text`, until it returns true.
bool find_in_constants(const Elf& elf, std::string_view text,
                       const std::function<bool(std::string_view)>& accept,
                       uint64_t following = 32) {
  constexpr uint64_t chunk_size = 256 * kib;
  const Section* section = elf.find_section(".rodata");
  const File data = section != nullptr ? elf.contents(*section) : File();
  Buffer buffer;
  for (uint64_t at = 0; at < data.size(); at += chunk_size) {
    std::string_view rest =
        data.read_up_to(at, chunk_size + text.size() + following, buffer).view();
    const char* const next_chunk = rest.data() + std::min<uint64_t>(rest.size(), chunk_size);
    while (const auto* hit = static_cast<const char*>(
               ::memmem(rest.data(), rest.size(), text.data(), text.size()))) {
      if (hit >= next_chunk) break;
      rest.remove_prefix(hit - rest.data() + text.size());
      if (accept(rest.substr(0, following))) return true;
    }
  }
  return false;
}

}  // namespace

bool mentions(const Elf& elf, std::string_view text) {
  return find_in_constants(elf, text, [](std::string_view) { return true; });
}

std::set<std::string> mangled_constants(const Elf& elf) {
  constexpr uint64_t longest = 32 * kib;
  std::set<std::string> names;
  const char* end_of_last = nullptr;  // A name may hold another, which is then not a string.
  const auto note = [&](std::string_view rest) {
    const size_t end = rest.find('\0');
    if (end == rest.npos || rest.data() + end == end_of_last) return false;
    end_of_last = rest.data() + end;
    names.insert("_Z" + std::string(rest.substr(0, end)));
    return false;
  };
  find_in_constants(elf, "_Z", note, longest);
  return names;
}

std::optional<Version> compiler_release(const Elf& elf) {
  std::optional<Version> release;
  find_in_constants(elf, "Cuda compilation tools, release ", [&](std::string_view rest) {
    release = Version::parse_prefix(rest);
    return release.has_value();
  });
  return release;
}

}  // namespace cuvet
