#pragma once

#include <map>
#include <string>

#include "base/bytes.h"

namespace cuvet {

// Paths by soname, in the order in which the loader tries them.
using LdCache = std::multimap<std::string, std::string, std::less<>>;

// Reads /etc/ld.so.cache in glibc's present format, alone or after the old one. Entries for
// particular processor levels are left out.
LdCache read_ld_cache(Bytes file);

}  // namespace cuvet
