#include "binary/dwarf/debug_info.h"

#include <libdeflate.h>
#include <zstd.h>

#include "base/lists.h"
#include "base/parallel.h"
#include "base/text.h"
#include "binary/dwarf/libdw.h"
#include "binary/gpu/unpack.h"

namespace cuvet {
namespace {

constexpr uint32_t compressed_with_zstd = 2;  // ELFCOMPRESS_ZSTD, which older glibc lacks.

constexpr std::string_view type_sections[] = {"info",     "types",      "abbrev", "str",
                                              "line",     "addr",       "ranges", "rnglists",
                                              "line_str", "str_offsets"};

std::string as_hex(Bytes bytes) {
  std::string hex;
  for (const char c : bytes.view()) hex += fmt::format("{:02x}", static_cast<uint8_t>(c));
  return hex;
}

// "info" for .debug_info and for .zdebug_info.
std::string_view debug_role(const Section& section) {
  std::string_view name = section.name;
  const bool is_debug = consume(name, ".debug_") || consume(name, ".zdebug_");
  return is_debug && section.type != SHT_NOBITS && section.size > 0 ? name : "";
}

// A debug section on its way into the copy.
struct DebugPart {
  const Section* section;
  File stored;
  uint32_t codec = 0;
  uint64_t size = 0;
};

DebugPart measure_part(const Elf& elf, const Section& section) {
  const File whole = elf.contents(section);
  const auto after = [&](uint64_t header) {
    return whole.window(header, whole.size() - header, section.name);
  };
  DebugPart part{&section, whole, 0, whole.size()};
  if ((section.flags & SHF_COMPRESSED) != 0) {
    const auto header = whole.read<Elf64_Chdr>(0);
    if (header.ch_type != ELFCOMPRESS_ZLIB && header.ch_type != compressed_with_zstd)
      throw Malformed(section.offset, "{} has an unknown kind of compression", section.name);
    part = {&section, after(sizeof header), header.ch_type, header.ch_size};
  } else if (section.name.starts_with(".z")) {  // "ZLIB", then a big-endian size.
    const uint64_t size = __builtin_bswap64(whole.read<uint64_t>(4));
    part = {&section, after(12), ELFCOMPRESS_ZLIB, size};
  }
  if (part.size > std::max(any_expansion_below, whole.size() * largest_expansion))
    throw Malformed(section.offset, "{} claims to unpack to over {} times its size", section.name,
                    largest_expansion);
  return part;
}

void unpack_part(const DebugPart& part, char* out) {
  if (part.codec == 0) return part.stored.read_into(0, part.size, out);
  Buffer buffer;
  const Bytes stored = part.stored.read_all(buffer);
  bool whole = false;
  if (part.codec == compressed_with_zstd) {
    whole = ZSTD_decompress(out, part.size, stored.data(), stored.size()) == part.size;
  } else {
    const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> zlib(
        libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
    if (!zlib) throw std::bad_alloc();
    whole = libdeflate_zlib_decompress(zlib.get(), stored.data(), stored.size(), out, part.size,
                                       nullptr) == LIBDEFLATE_SUCCESS;
  }
  if (!whole) throw Malformed(part.section->offset, "{} does not unpack", part.section->name);
}

// The bytes that a relocation fills with an address, or 0 if it does something else.
uint64_t relocated_width(uint16_t machine, uint32_t type) {
  if (machine == EM_X86_64) return type == R_X86_64_32 ? 4 : type == R_X86_64_64 ? 8 : 0;
  if (machine == EM_AARCH64) return type == R_AARCH64_ABS32 ? 4 : type == R_AARCH64_ABS64 ? 8 : 0;
  throw Error("the objects of {} are not read", machine_name(machine));
}

// In an object, the offsets from one debug section into another have yet to be filled in.
void relocate_part(const Elf& elf, const DebugPart& part, char* out) {
  bool relocated = false;
  for (const Section& table : elf.sections()) {
    if (table.type != SHT_RELA || &elf.section(table.info) != part.section) continue;
    if (std::exchange(relocated, true))
      throw Malformed(table.offset, "{} has two tables of relocations", part.section->name);
    Buffer entry_buffer;
    Buffer symbol_buffer;
    const Bytes entries = elf.contents(table).read_all(entry_buffer);
    const Bytes symbols = elf.contents(elf.section(table.link)).read_all(symbol_buffer);
    for (uint64_t at = 0; at < entries.size(); at += sizeof(Elf64_Rela)) {
      const auto entry = entries.read<Elf64_Rela>(at);
      const uint64_t width = relocated_width(elf.header().e_machine, ELF64_R_TYPE(entry.r_info));
      if (!fits(entry.r_offset, width, part.size))
        throw Malformed(entries.origin() + at, "a relocation lies outside {}", part.section->name);
      const uint64_t value =
          symbols.read<Elf64_Sym>(ELF64_R_SYM(entry.r_info) * sizeof(Elf64_Sym)).st_value +
          entry.r_addend;
      std::memcpy(out + entry.r_offset, &value, width);
    }
  }
}

std::vector<DebugPart> parts_with_types(const Elf& elf) {
  std::vector<DebugPart> parts;
  uint64_t total = 0;
  for (const Section& section : elf.sections()) {
    const std::string_view role = debug_role(section);
    if (!has(type_sections, role)) continue;
    if (any_of(parts, [&](const DebugPart& p) { return debug_role(*p.section) == role; }))
      throw Error("type units are read only after linking");
    parts.push_back(measure_part(elf, section));
    if ((total += parts.back().size) > largest_debug_info)
      throw Malformed(section.offset, "it is over the limit of {} GiB", largest_debug_info / gib);
  }
  return parts;
}

// An ELF file of the parts alone: its header, their contents, their names and their headers.
std::span<char> copy_debug_sections(const Elf& elf, Buffer& buffer) {
  const std::vector<DebugPart> parts = parts_with_types(elf);
  std::vector<Elf64_Shdr> table(1);
  std::string names(1, '\0');
  uint64_t end = sizeof(Elf64_Ehdr);
  const auto add = [&](uint32_t type, uint32_t name, uint64_t size) {
    table.push_back({.sh_name = name, .sh_type = type, .sh_offset = end, .sh_size = size});
    end = round_up(end + size, 8);
  };
  for (const DebugPart& part : parts) {
    add(SHT_PROGBITS, names.size(), part.size);
    names.append(".debug_").append(debug_role(*part.section)).push_back('\0');
  }
  add(SHT_STRTAB, 0, names.size());

  Elf64_Ehdr header = elf.header();
  header.e_phoff = header.e_phnum = 0;
  header.e_shoff = end;
  header.e_shnum = table.size();
  header.e_shstrndx = table.size() - 1;
  const uint64_t table_size = table.size() * sizeof(Elf64_Shdr);
  char* image = buffer.reserve(end + table_size);
  std::memcpy(image, &header, sizeof header);
  std::memcpy(image + end, table.data(), table_size);
  names.copy(image + table.back().sh_offset, names.size());
  parallel_for(parts.size(), [&](size_t i) {
    char* out = image + table[i + 1].sh_offset;
    unpack_part(parts[i], out);
    if (header.e_type == ET_REL) relocate_part(elf, parts[i], out);
    // libdw trusts the last string to end.
    if (parts[i].section->name.ends_with("str") && parts[i].size > 0) out[parts[i].size - 1] = '\0';
  });
  return {image, end + table_size};
}

}  // namespace

DebugLinks read_debug_links(const Elf& elf) {
  Buffer buffer;
  const auto read = [&](std::string_view name) {
    const Section* section = elf.find_section(name);
    return section != nullptr ? elf.contents(*section).read_up_to(0, 8 * kib, buffer) : Bytes();
  };
  DebugLinks links;
  for (const Note& note : read_notes(read(".note.gnu.build-id")))
    if (note.type == NT_GNU_BUILD_ID) links.build_id = as_hex(note.data);
  if (const Bytes link = read(".gnu_debuglink"); link.size() > 0) {
    links.file = link.c_string(0);
    links.checksum = link.read<uint32_t>(round_up(links.file.size() + 1, 4));
  }
  if (const Bytes link = read(".gnu_debugaltlink"); link.size() > 0) {
    links.shared_file = link.c_string(0);
    links.shared_build_id = as_hex(link.from(links.shared_file.size() + 1));
  }
  return links;
}

uint32_t debug_checksum(const File& file) {
  Buffer buffer;
  uint32_t sum = 0;
  for (uint64_t at = 0; at < file.size(); at += mib) {
    const Bytes piece = file.read_up_to(at, mib, buffer);
    sum = libdeflate_crc32(sum, piece.data(), piece.size());
  }
  return sum;
}

bool has_debug_info(const Elf& elf) {
  return any_of(elf.sections(), [](const Section& s) { return debug_role(s) == "info"; });
}

struct DebugInfo::Handles {
  std::unique_ptr<LibElf, decltype(&elf_end)> elf{nullptr, elf_end};
  std::unique_ptr<Dwarf, decltype(&dwarf_end)> dwarf{nullptr, dwarf_end};
};

DebugInfo::DebugInfo(const Elf& elf, std::unique_ptr<DebugInfo> shared)
    : shared_(std::move(shared)), handles_(std::make_unique<Handles>()) {
  [[maybe_unused]] static const unsigned started = elf_version(EV_CURRENT);
  const std::span<char> image = copy_debug_sections(elf, image_);
  handles_->elf.reset(elf_memory(image.data(), image.size()));
  if (!handles_->elf) throw Error("{}", elf_errmsg(-1));
  handles_->dwarf.reset(dwarf_begin_elf(handles_->elf.get(), DWARF_C_READ, nullptr));
  if (!handles_->dwarf) fail_in_libdw();
  if (shared_) dwarf_setalt(dwarf(), shared_->dwarf());
}

DebugInfo::~DebugInfo() = default;

Dwarf* DebugInfo::dwarf() const { return handles_->dwarf.get(); }

}  // namespace cuvet
