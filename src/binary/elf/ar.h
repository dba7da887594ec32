#pragma once

#include <string>
#include <vector>

#include "base/file.h"

namespace cuvet {

constexpr std::string_view ar_magic = "!<arch>\n";

constexpr uint64_t ar_header_size = 60;

struct ArMember {
  std::string name;
  File contents;
};

// The members of a static library or Debian package, without the index and the table of names.
std::vector<ArMember> read_ar_members(const File& archive);

}  // namespace cuvet
