#include "binary/elf/driver_marks.h"

#include "base/lists.h"
#include "base/text.h"

namespace cuvet {

bool init_returns_34(const Elf& elf, const SymbolTable& symbols) {
  using namespace std::string_view_literals;
  constexpr std::string_view instructions[] = {
      "\xb8\x22\0\0\0"sv,    // mov $34, %eax
      "\x83\xc8\x22"sv,      // or $34, %eax
      "\x40\x04\x80\x52"sv,  // mov w0, #34
  };
  constexpr uint64_t longest_stub = 32;
  const Symbol* init = symbols.find("cuInit");
  if (init == nullptr || init->size > longest_stub) return false;
  Buffer buffer;
  const Bytes code =
      DynamicSection(elf).at_address(init->address).read_up_to(0, init->size, buffer);
  return any_of(instructions, [&](std::string_view one) { return contains(code.view(), one); });
}

std::string compatibility_note(const Elf& elf) {
  const Section* note = elf.find_section(".note.cuda.fwd_compatibility");
  Buffer buffer;
  return note != nullptr ? lower_case(elf.contents(*note).read_up_to(0, 64 * kib, buffer).view())
                         : "";
}

}  // namespace cuvet
