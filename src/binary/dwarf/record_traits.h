#pragma once

#include <string_view>

#include "binary/dwarf/types.h"

namespace cuvet {

// The name given to the member that points to a class's virtual functions.
constexpr std::string_view vtable_pointer = "(vtable pointer)";

// DWARF states an alignment only where the source does, and g++ never says how a class is passed.
// This works out both from the members. It then drops the members of standard classes.
void derive_record_traits(TypeGraph& types);

}  // namespace cuvet
