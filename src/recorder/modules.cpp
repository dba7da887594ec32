#include "recorder/modules.h"

#include <algorithm>
#include <cstring>

namespace cuvet::recorder {
namespace {

// binary/gpu/fatbin.h describes the format. These bytes are the program's own, and the driver is
// about to read them as trustingly.
constexpr uint32_t wrapper_magic = 0x466243b1;
constexpr uint32_t container_magic = 0xba55ed50;
constexpr uint32_t elf_magic = 0x464c457f;
constexpr size_t container_header_size = 16;
constexpr size_t entry_header_size = 64;
constexpr size_t elf_header_size = 64;
constexpr size_t most_entries = 256;
constexpr size_t ptx_head_size = 2048;

template <class T>
T read_at(const char* data) {
  T value;
  std::memcpy(&value, data, sizeof value);  // NOLINT(bugprone-sizeof-expression)
  return value;
}

uint32_t magic_of(const char* code) { return ::strnlen(code, 4) < 4 ? 0 : read_at<uint32_t>(code); }

// Enough to tell for which GPUs the code is, once the program has freed it.
std::string outline_of(const char* code) {
  if (magic_of(code) == elf_magic) return {code, elf_header_size};
  if (magic_of(code) != container_magic) return {code, ::strnlen(code, ptx_head_size)};
  std::string headers(code, container_header_size);
  const char* entry = code + read_at<uint16_t>(code + 6);
  auto left = read_at<uint64_t>(code + 8);
  for (size_t i = 0; i < most_entries && left >= entry_header_size; ++i) {
    headers.append(entry, entry_header_size);
    const uint64_t size =
        std::min(left, read_at<uint32_t>(entry + 4) + read_at<uint64_t>(entry + 8));
    entry += size;
    left -= size;
  }
  return headers;
}

}  // namespace

Entry<journal::Module> Modules::loaded_by(const Arguments& arguments) {
  journal::Module module{};
  if (arguments.file != nullptr) module.file = journal_.text(real_path(arguments.file));
  if (const char* code = arguments.code) {
    if (magic_of(code) == wrapper_magic) code = read_at<const char*>(code + 8);
    objects_.refresh();
    const auto address = reinterpret_cast<uintptr_t>(code);
    if (const Objects::Object* object = objects_.open_at(address))
      module.place = {address - object->base, object->entry.ref};
    if (code != nullptr) module.outline = journal_.text(outline_of(code));
  }
  Entry<journal::Module>& entry =
      modules_[{module.place.object, module.place.address, module.file, module.outline}];
  if (!entry) entry = journal_.add(module);
  return entry;
}

Entry<journal::Kernel> Modules::kernel(Ref module, std::string_view name) {
  const Ref text = journal_.text(name);
  Entry<journal::Kernel>& entry = kernels_[{module, text}];
  if (!entry) entry = journal_.add(journal::Kernel{module, text});
  return entry;
}

}  // namespace cuvet::recorder
