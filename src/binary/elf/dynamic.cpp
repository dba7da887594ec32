#include "binary/elf/dynamic.h"

#include <algorithm>

#include "base/lists.h"

namespace cuvet {
namespace {

constexpr uint64_t most_dynamic_entries = 16 * kib;
constexpr uint64_t longest_dynamic_string = 256 * kib;
constexpr uint64_t most_dynamic_text = 4 * mib;
constexpr uint64_t most_library_searches = 1'000'000;

const Elf64_Phdr* find_segment(const Elf& elf, uint32_t type) {
  return first_where(elf.segments(), [&](const Elf64_Phdr& s) { return s.p_type == type; });
}

// A separate debug file keeps the program headers of the binary, but none of its contents.
bool is_debug_file(const Elf& elf) {
  const Section* dynamic = elf.find_section(".dynamic");
  return dynamic != nullptr && dynamic->type == SHT_NOBITS;
}

// The last PT_GNU_STACK decides. Without one, glibc takes the processor's default.
bool wants_executable_stack(const Elf& elf) {
  bool wanted = elf.header().e_machine == EM_X86_64;
  for (const Elf64_Phdr& segment : elf.segments())
    if (segment.p_type == PT_GNU_STACK) wanted = (segment.p_flags & PF_X) != 0;
  return wanted;
}

std::string read_c_string(const File& file, uint64_t at) {
  Buffer buffer;
  Bytes bytes = file.read_up_to(at, 256, buffer);
  if (bytes.view().find('\0') == std::string_view::npos)
    bytes = file.read_up_to(at, longest_dynamic_string, buffer);
  return std::string(bytes.c_string(0));
}

}  // namespace

DynamicSection::DynamicSection(const Elf& elf) : elf_(elf) {
  const Elf64_Phdr* segment = find_segment(elf, PT_DYNAMIC);
  if (segment == nullptr || is_debug_file(elf)) return;
  Buffer buffer;
  const Bytes bytes =
      elf.contents(*segment).read_up_to(0, most_dynamic_entries * sizeof(Elf64_Dyn), buffer);
  for (uint64_t at = 0; at < bytes.size(); at += sizeof(Elf64_Dyn)) {
    const auto entry = bytes.read<Elf64_Dyn>(at);
    if (entry.d_tag == DT_NULL) break;
    entries_.push_back(entry);
  }
}

std::optional<uint64_t> DynamicSection::value(int64_t tag) const {
  const auto* entry = first_where(entries_, [&](const Elf64_Dyn& e) { return e.d_tag == tag; });
  return entry != nullptr ? std::optional(entry->d_un.d_val) : std::nullopt;
}

std::vector<std::string> DynamicSection::strings(int64_t tag) const {
  std::vector<std::string> found;
  if (!value(tag)) return found;
  const File table = string_table();
  uint64_t total = 0;
  for (const Elf64_Dyn& entry : entries_) {
    if (entry.d_tag != tag) continue;
    found.push_back(read_c_string(table, entry.d_un.d_val));
    if ((total += found.back().size()) > most_dynamic_text)
      throw Malformed(table.origin(), "its libraries' names are over the limit of 4 MiB");
  }
  return found;
}

std::optional<File> DynamicSection::table(int64_t tag) const {
  const auto address = value(tag);
  return address ? std::optional(at_address(*address)) : std::nullopt;
}

File DynamicSection::at_address(uint64_t address) const {
  for (const Elf64_Phdr& segment : elf_.segments()) {
    const uint64_t within = address - segment.p_vaddr;
    if (segment.p_type == PT_LOAD && address >= segment.p_vaddr && within < segment.p_filesz)
      return elf_.contents(segment).window(within, segment.p_filesz - within, "a table");
  }
  throw Malformed(elf_.file().origin() + elf_.header().e_phoff,
                  "no segment holds address {:#x}, which the dynamic section names", address);
}

File DynamicSection::string_table() const {
  // patchelf can leave the table across the end of a segment, so only its start is looked up.
  const uint64_t start = table(DT_STRTAB).value_or(File()).origin() - elf_.file().origin();
  return elf_.file().window(start, value(DT_STRSZ).value_or(0), "the dynamic string table");
}

Linkage read_linkage(const Elf& elf) {
  const DynamicSection dynamic(elf);
  if (!dynamic.value(DT_STRTAB)) return {};
  const auto last_string = [&](int64_t tag) -> std::optional<std::string> {
    const auto found = dynamic.strings(tag);
    return found.empty() ? std::nullopt : std::optional(found.back());
  };
  const uint64_t flags = dynamic.value(DT_FLAGS_1).value_or(0);
  const Elf64_Phdr* interpreter = find_segment(elf, PT_INTERP);
  Linkage linkage{
      .soname = last_string(DT_SONAME).value_or(""),
      .interpreter = interpreter != nullptr ? read_c_string(elf.contents(*interpreter), 0) : "",
      .needed = dynamic.strings(DT_NEEDED),
      .rpath = last_string(DT_RPATH),
      .runpath = last_string(DT_RUNPATH),
      .is_dynamic = true,
      .is_pie = (flags & DF_1_PIE) != 0,
      .no_default_libraries = (flags & DF_1_NODEFLIB) != 0,
      .executable_stack = wants_executable_stack(elf)};
  append(linkage.needed, dynamic.strings(DT_FILTER));
  // The loader looks for each library in each folder.
  const std::string folders = linkage.runpath.value_or(linkage.rpath.value_or(""));
  if (linkage.needed.size() * std::ranges::count(folders, ':') > most_library_searches)
    throw Malformed(dynamic.string_table().origin(),
                    "its libraries times its search folders are over the limit of 1,000,000");
  return linkage;
}

}  // namespace cuvet
