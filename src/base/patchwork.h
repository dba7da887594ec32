#pragma once

#include <map>
#include <string>
#include <variant>
#include <vector>

#include "base/file.h"

namespace cuvet {

// New contents, described rather than held: ranges of other files, literal bytes and zeros.
class Patchwork {
 public:
  Patchwork() = default;
  explicit Patchwork(File source) { add(std::move(source)); }
  explicit Patchwork(std::string bytes) { add(std::move(bytes)); }

  void add(File source);
  void add(std::string bytes);
  void add(const Patchwork& more);
  void add_zeros(uint64_t count);

  uint64_t size() const { return size_; }
  uint64_t zeros() const { return zeros_; }

  // Writes to an empty file. Long runs of zeros become holes. An Error gives the cause only.
  void write_to(int descriptor) const;

 private:
  std::vector<std::variant<File, std::string, uint64_t>> pieces_;
  uint64_t size_ = 0;
  uint64_t zeros_ = 0;
};

// A file with some of its ranges replaced. Offsets are always those of the original.
class Edits {
 public:
  explicit Edits(File original) : original_(std::move(original)) {}

  // Ranges must not overlap.
  void replace(uint64_t at, uint64_t size, Patchwork replacement);

  template <class T>
  void overwrite(uint64_t at, const T& value) {
    replace(at, sizeof value, Patchwork(bytes_of(value)));
  }

  // Where a byte that was not replaced ends up.
  uint64_t new_offset(uint64_t old) const;

  Patchwork result() const;

 private:
  struct Edit {
    uint64_t size;
    Patchwork replacement;
  };

  File original_;
  std::map<uint64_t, Edit> edits_;
  std::map<uint64_t, int64_t> growth_;  // By the end of each edit that changes the size.
};

}  // namespace cuvet
