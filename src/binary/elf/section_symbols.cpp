#include "binary/elf/section_symbols.h"

#include "base/lists.h"
#include "binary/elf/string_table.h"

namespace cuvet {

std::vector<SectionSymbol> read_section_symbols(const Elf& elf) {
  const Section* table =
      first_where(elf.sections(), [](const Section& s) { return s.type == SHT_SYMTAB; });
  if (table == nullptr) return {};
  Buffer symbol_buffer;
  Buffer name_buffer;
  const Bytes symbols = elf.contents(*table).read_all(symbol_buffer);
  StringTable names(elf.contents(elf.section(table->link)).read_all(name_buffer));

  std::vector<SectionSymbol> found;
  for (uint64_t at = 0; at < symbols.size(); at += sizeof(Elf64_Sym)) {
    const auto raw = symbols.read<Elf64_Sym>(at);
    const uint8_t binding = ELF64_ST_BIND(raw.st_info);
    if (binding != STB_LOCAL)
      found.push_back({std::string(names.at(raw.st_name)), raw.st_size,
                       static_cast<uint8_t>(ELF64_ST_TYPE(raw.st_info)), binding,
                       raw.st_shndx != SHN_UNDEF});
  }
  return found;
}

}  // namespace cuvet
