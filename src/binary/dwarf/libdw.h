// libdw, for the files that read DWARF. No other header includes it.
#pragma once

#include <dwarf.h>

#include <elfutils/libdw.h>

#include <optional>
#include <string_view>

#include "base/error.h"

namespace cuvet {

using LibElf = ::Elf;

[[noreturn]] inline void fail_in_libdw() { throw Error("libdw: {}", dwarf_errmsg(-1)); }

// A debugging information entry. Whatever libdw refuses is an Error.
class Die {
 public:
  explicit Die(Dwarf_Die raw) : raw_(raw) {}

  // The same for all copies of one entry.
  const void* identity() const { return raw_.addr; }
  Dwarf_CU* unit() const { return raw_.cu; }
  Dwarf_Die* raw() const { return &raw_; }

  int tag() const { return dwarf_tag(&raw_); }
  bool has(unsigned name) const { return dwarf_hasattr(&raw_, name) > 0; }

  std::optional<Dwarf_Attribute> attribute(unsigned name) const {
    Dwarf_Attribute found;
    return dwarf_attr(&raw_, name, &found) != nullptr ? std::optional(found) : std::nullopt;
  }

  // Nothing if it is absent, or is an expression.
  std::optional<uint64_t> number(unsigned name) const {
    auto found = attribute(name);
    Dwarf_Word value = 0;
    return found && dwarf_formudata(&*found, &value) == 0 ? std::optional(value) : std::nullopt;
  }

  std::optional<Die> reference(unsigned name) const {
    auto found = attribute(name);
    if (!found) return std::nullopt;
    Dwarf_Die target;
    if (dwarf_formref_die(&*found, &target) == nullptr) fail_in_libdw();
    return Die(target);
  }

  // Also looks in the declaration that this entry completes. Empty if it is absent.
  std::string_view text(unsigned name) const {
    Dwarf_Attribute found;
    const char* value = dwarf_formstring(dwarf_attr_integrate(&raw_, name, &found));
    return value != nullptr ? value : "";
  }

  std::string_view name() const { return text(DW_AT_name); }

  std::string_view linkage_name() const {
    const std::string_view standard = text(DW_AT_linkage_name);
    return standard.empty() ? text(DW_AT_MIPS_linkage_name) : standard;
  }

  template <class Visit>
  void for_each_child(const Visit& visit) const {
    Dwarf_Die child;
    int status = dwarf_child(&raw_, &child);
    for (; status == 0; status = dwarf_siblingof(&child, &child)) {
      if (dwarf_tag(&child) == DW_TAG_invalid) fail_in_libdw();
      visit(Die(child));
    }
    if (status < 0) fail_in_libdw();
  }

 private:
  mutable Dwarf_Die raw_;  // libdw caches the abbreviation in it.
};

constexpr bool is_record_tag(int tag) {
  return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

}  // namespace cuvet
