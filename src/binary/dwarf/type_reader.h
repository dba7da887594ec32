// The types that some symbols reach, from DWARF 2 to 5.
#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "binary/dwarf/debug_info.h"
#include "binary/dwarf/types.h"

namespace cuvet {

struct WantedSymbol {
  std::string_view name;
  std::optional<uint64_t> address;  // Of a function's code.
  bool shares_name = false;         // With another version of the symbol.
};

struct DebugTypes {
  TypeGraph types;
  std::vector<std::optional<TypeId>> of_symbol;  // In the order asked for.
  std::vector<TypeId> outer;                     // Only if every type was asked for.
  bool split = false;                            // Some units lie in .dwo files.
};

// With `every_type`, also the types that no symbol reaches. Damage is an Error.
DebugTypes read_types(const DebugInfo& info, std::span<const WantedSymbol> symbols,
                      bool every_type = false);

}  // namespace cuvet
