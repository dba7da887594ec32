#pragma once

#include <string_view>

#include "base/bytes.h"

namespace cuvet {

// Strings that records name by offset. Any number of records can name one long string, and a small
// file would then cost gigabytes. So all that is handed out may come to 16 times the table, plus
// 256 bytes for each record. Linkers share the ends of names, but stay far below that.
class StringTable {
 public:
  explicit StringTable(Bytes bytes) : bytes_(bytes), allowance_(16 * bytes.size()) {}

  uint64_t origin() const { return bytes_.origin(); }

  std::string_view at(uint64_t offset) {
    const std::string_view text = bytes_.c_string(offset);
    allowance_ += 256;
    if (text.size() > allowance_)
      throw Malformed(origin(), "its names are over the limit of 16 times their table");
    allowance_ -= text.size();
    return text;
  }

 private:
  Bytes bytes_;
  uint64_t allowance_;
};

}  // namespace cuvet
