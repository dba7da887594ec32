#include "commands/slim/references.h"

#include "base/lists.h"
#include "binary/elf/symbols.h"

namespace cuvet {
namespace {

constexpr uint32_t wrapper_magic = 0x466243b1;
constexpr uint32_t relr_section = 19;  // SHT_RELR

template <class Entry>
void for_each_entry(const File& table,
                    const std::function<void(uint64_t offset, const Entry&)>& visit) {
  constexpr uint64_t per_chunk = 8192;
  Buffer buffer;
  for (uint64_t start = 0; start < table.size(); start += per_chunk * sizeof(Entry)) {
    const Bytes chunk = table.read_up_to(start, per_chunk * sizeof(Entry), buffer);
    for (uint64_t at = 0; at < chunk.size(); at += sizeof(Entry))
      visit(chunk.origin() + at, chunk.read<Entry>(at));
  }
}

// The places that packed relocations adjust: an address, then bitmaps of the words after it.
void for_each_packed_place(const File& table, const std::function<void(uint64_t)>& visit) {
  uint64_t next = 0;
  for_each_entry<uint64_t>(table, [&](uint64_t, uint64_t word) {
    if ((word & 1) == 0) {
      visit(word);
      next = word + 8;
      return;
    }
    for (int bit = 1; bit < 64; ++bit, next += 8)
      if ((word >> bit & 1) != 0) visit(next);
  });
}

}  // namespace

std::vector<Pointer> find_pointers(const Elf& elf, uint64_t begin, uint64_t end,
                                   const std::set<uint64_t>& starts) {
  const Section* wrappers = elf.find_section(".nvFatBinSegment");
  const auto is_inside = [&](uint64_t address) { return address >= begin && address < end; };
  const auto require_wrapper = [&](uint64_t place, uint64_t target) {
    if (wrappers == nullptr || place - wrappers->address >= wrappers->size ||
        !starts.contains(target))
      throw Error("the pointer at {:#x} leads into its GPU code, and is not a fatbin's wrapper",
                  place);
  };

  std::vector<Pointer> pointers;
  Buffer buffer;
  const Bytes table = wrappers != nullptr ? elf.contents(*wrappers).read_all(buffer) : Bytes();
  for (uint64_t at = 0; at + 16 <= table.size(); at += 8) {
    const auto target = table.read<uint64_t>(at + 8);
    if (table.read<uint32_t>(at) != wrapper_magic || !is_inside(target)) continue;
    require_wrapper(wrappers->address + at, target);
    pointers.push_back({table.origin() + at + 8, target});
  }

  const DynamicSection dynamic(elf);
  for (const Section& section : elf.sections()) {
    if ((section.flags & SHF_ALLOC) == 0) continue;
    if (section.type == SHT_REL) throw Error("it has relocations without addends");
    if (section.type == SHT_RELA)
      for_each_entry<Elf64_Rela>(
          elf.contents(section), [&](uint64_t offset, const Elf64_Rela& relocation) {
            if (is_inside(relocation.r_offset))
              throw Error("a relocation writes into its GPU code");
            const auto target = static_cast<uint64_t>(relocation.r_addend);
            const auto type = ELF64_R_TYPE(relocation.r_info);
            if ((type != R_X86_64_RELATIVE && type != R_AARCH64_RELATIVE) || !is_inside(target))
              return;
            require_wrapper(relocation.r_offset, target);
            pointers.push_back({offset + offsetof(Elf64_Rela, r_addend), target});
          });
    if (section.type == relr_section)
      for_each_packed_place(elf.contents(section), [&](uint64_t place) {
        if (const auto target = dynamic.at_address(place).read<uint64_t>(0); is_inside(target))
          require_wrapper(place, target);
      });
  }
  const SymbolTable symbols(elf);
  for (const Symbol& symbol : symbols.exports())
    if (symbol.type != STT_TLS && is_inside(symbol.address))
      throw Error("it exports {}, which lies in its GPU code", symbol.name);
  return pointers;
}

bool code_may_use(const Elf& elf, const std::set<uint64_t>& addresses,
                  const std::vector<Pointer>& pointers) {
  std::set<uint64_t> suspects = addresses;
  for (const Pointer& pointer : pointers) suspects.erase(pointer.target);
  if (suspects.empty()) return false;
  if (elf.header().e_machine != EM_X86_64 || elf.header().e_type != ET_DYN) return true;

  // lea disp32(%rip), %reg: 8d, a byte whose other bits name the register, and the displacement.
  constexpr uint64_t chunk_size = 256 * kib;
  constexpr uint64_t lea_size = 6;
  Buffer buffer;
  for (const Section& section : elf.sections()) {
    if ((section.flags & SHF_EXECINSTR) == 0) continue;
    for (uint64_t start = 0; start < section.size; start += chunk_size) {
      const Bytes code = elf.contents(section).read_up_to(start, chunk_size + lea_size, buffer);
      for (size_t at = 0; (at = code.view().find('\x8d', at)) != std::string_view::npos &&
                          at + lea_size <= code.size();
           ++at)
        if ((code.view()[at + 1] & 0xc7) == 0x05 &&
            suspects.contains(section.address + start + at + lea_size + code.read<int32_t>(at + 2)))
          return true;
    }
  }
  return false;
}

}  // namespace cuvet
