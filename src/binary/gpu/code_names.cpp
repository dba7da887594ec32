#include "binary/gpu/code_names.h"

#include "binary/dwarf/debug_info.h"
#include "binary/dwarf/libdw.h"

namespace cuvet {
namespace {

using CodeNames = std::map<uint64_t, CodeName>;

void name_functions(const Elf& elf, const Section& table, CodeNames& names) {
  Buffer symbol_buffer;
  Buffer text_buffer;
  const Bytes symbols = elf.contents(table).read_all(symbol_buffer);
  const File texts = elf.contents(elf.section(table.link));
  for (uint64_t at = 0; at < symbols.size(); at += sizeof(Elf64_Sym)) {
    const auto symbol = symbols.read<Elf64_Sym>(at);
    if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_shndx == SHN_UNDEF) continue;
    for (auto within = names.lower_bound(symbol.st_value);
         within != names.end() && within->first - symbol.st_value < symbol.st_size; ++within) {
      if (!within->second.function.empty()) break;
      const std::string_view text = texts.read_up_to(symbol.st_name, 4 * kib, text_buffer).view();
      within->second.function = text.substr(0, text.find('\0'));
    }
  }
}

void name_lines(const Elf& elf, CodeNames& names) {
  const DebugInfo info(elf);
  Dwarf_Die root;
  for (Dwarf_CU* unit = nullptr;
       dwarf_get_units(info.dwarf(), unit, &unit, nullptr, nullptr, &root, nullptr) == 0;) {
    for (auto& [address, name] : names) {
      Dwarf_Line* line =
          dwarf_haspc(&root, address) > 0 ? dwarf_getsrc_die(&root, address) : nullptr;
      const char* source = line != nullptr ? dwarf_linesrc(line, nullptr, nullptr) : nullptr;
      if (int number = 0; source != nullptr && dwarf_lineno(line, &number) == 0) {
        name.source = source;
        name.line = number;
      }
    }
  }
}

}  // namespace

CodeNames name_code(const Elf& elf, const std::set<uint64_t>& addresses, uint64_t most_debug_info) {
  CodeNames names;
  for (const uint64_t address : addresses) names[address];
  for (const Section& section : elf.sections())
    if (section.type == SHT_SYMTAB || section.type == SHT_DYNSYM)
      name_functions(elf, section, names);
  try {
    const Section* info = elf.find_section(".debug_info");
    if (info != nullptr && info->size <= most_debug_info) name_lines(elf, names);
  } catch (const Error&) {
    // The functions will do.
  }
  return names;
}

}  // namespace cuvet
