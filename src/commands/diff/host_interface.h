#pragma once

#include <functional>

#include "binary/elf/elf.h"
#include "commands/diff/baseline.h"
#include "package/inventory.h"

namespace cuvet {

// Calls `visit` with the file itself, or with each object of a static archive. A GPU module has
// none.
void for_each_host_elf(const Binary& binary, const std::function<void(const Elf&)>& visit);

// Fills in all that symbol tables and the dynamic section tell.
void read_host_interface(const Binary& binary, Interface& library);

// The exports that have this name, in any version.
std::span<const Export> exports_named(const Interface& library, std::string_view name);

}  // namespace cuvet
