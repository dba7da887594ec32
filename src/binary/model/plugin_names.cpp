// In each of TensorRT's plugin and creator interfaces, the virtual function that gives the name is
// followed by the one that gives the version, and both nearly always return a constant. So two
// neighbouring slots of a vtable spell out a plugin, even in a stripped library. Only x86-64 code
// is read.

#include "binary/model/plugin_names.h"

#include "base/lists.h"
#include "base/text.h"
#include "binary/elf/dynamic.h"

namespace cuvet {
namespace {

class ConstantFunctions {
 public:
  explicit ConstantFunctions(const Elf& elf) : elf_(elf), dynamic_(elf) { read_relocations(); }

  // What the loader will write, by the address that it writes to.
  const std::map<uint64_t, uint64_t>& pointers() const { return pointers_; }

  // The string that a function returns, if that is all it does. Otherwise empty.
  std::string string_returned_by(uint64_t function) {
    constexpr uint64_t longest_function = 40;
    const std::string_view whole = bytes_at(function, longest_function, PF_X);
    std::string_view code = whole;
    consume(code, "\xf3\x0f\x1e\xfa");                  // endbr64
    consume(code, "\x55\x48\x89\xe5\x48\x89\x7d\xf8");  // The prologue of unoptimised code.

    const bool loads = code.starts_with("\x48\x8b\x05");  // mov rax, [rip + n]; else lea.
    if (code.size() < 8 || !(loads || code.starts_with("\x48\x8d\x05"))) return "";
    const auto distance = Bytes(code).read<int32_t>(3);
    code.remove_prefix(7);
    uint64_t address = function + (whole.size() - code.size()) + distance;
    int hops = (loads ? 1 : 0) + (consume(code, {"\x48\x8b\x00", 3}) ? 1 : 0);  // mov rax, [rax]
    consume(code, "]");                                                         // pop rbp
    if (!code.starts_with('\xc3')) return "";                                   // ret

    for (; hops > 0; --hops) {
      const uint64_t* target = lookup(pointers_, address);
      if (target == nullptr) return "";
      address = *target;
    }
    constexpr uint64_t longest_name = 1024;
    const std::string_view text = bytes_at(address, longest_name, PF_R);
    const size_t end = text.find('\0');
    return std::string(end == std::string_view::npos ? "" : text.substr(0, end));
  }

 private:
  void read_relocations() {
    const auto table = dynamic_.table(DT_RELA);
    const auto symbols = dynamic_.table(DT_SYMTAB);
    if (!table || !symbols) return;
    const Bytes entries = table->read(0, dynamic_.value(DT_RELASZ).value_or(0), buffer_);
    for (uint64_t at = 0; at < entries.size(); at += sizeof(Elf64_Rela)) {
      const auto entry = entries.read<Elf64_Rela>(at);
      const auto type = ELF64_R_TYPE(entry.r_info);
      if (type == R_X86_64_RELATIVE) pointers_[entry.r_offset] = entry.r_addend;
      if (type != R_X86_64_64 && type != R_X86_64_GLOB_DAT) continue;
      const auto symbol = symbols->read<Elf64_Sym>(ELF64_R_SYM(entry.r_info) * sizeof(Elf64_Sym));
      if (symbol.st_shndx != SHN_UNDEF)
        pointers_[entry.r_offset] = symbol.st_value + entry.r_addend;
    }
  }

  std::string_view bytes_at(uint64_t address, uint64_t most, uint32_t permission) {
    for (const Elf64_Phdr& segment : elf_.segments())
      if (segment.p_type == PT_LOAD && (segment.p_flags & permission) != 0 &&
          address - segment.p_vaddr < segment.p_filesz)
        return elf_.contents(segment).read_up_to(address - segment.p_vaddr, most, buffer_).view();
    return {};
  }

  const Elf& elf_;
  DynamicSection dynamic_;
  std::map<uint64_t, uint64_t> pointers_;
  Buffer buffer_;
};

}  // namespace

PluginNames read_plugin_names(const Elf& elf) {
  PluginNames plugins;
  if (elf.header().e_machine != EM_X86_64) return plugins;
  ConstantFunctions functions(elf);
  for (const auto& [slot, function] : functions.pointers()) {
    const std::string name = functions.string_returned_by(function);
    const uint64_t* next = lookup(functions.pointers(), slot + sizeof slot);
    if (name.empty() || next == nullptr) continue;
    const std::string version = functions.string_returned_by(*next);
    plugins[name].insert(any_of(version, is_digit) ? version : "");
  }
  return plugins;
}

}  // namespace cuvet
