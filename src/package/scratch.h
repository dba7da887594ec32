#pragma once

#include <memory>
#include <string_view>

#include "base/file.h"

namespace cuvet {

// Space in $TMPDIR for what is unpacked. It is one file without a name, so no member's name ever
// reaches the file system, and the kernel frees it however the process ends.
class Scratch {
 public:
  uint64_t size() const { return size_; }
  void append(std::string_view data);

  // What was appended from `start` on. It keeps the space alive.
  File since(uint64_t start) const { return File(descriptor_, start, size_ - start); }

 private:
  std::shared_ptr<const Descriptor> descriptor_;
  uint64_t size_ = 0;
};

}  // namespace cuvet
