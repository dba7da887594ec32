#pragma once

#include <memory>
#include <string>
#include <utility>

#include "base/bytes.h"

namespace cuvet {

// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

 private:
  int number_;
};

// Random access to a file, a part of one, or bytes in memory. Copies are cheap and threads may
// share one. It uses pread: a mapping would count against memory, and fault if the file shrank.
class File {
 public:
  File() = default;
  explicit File(Bytes memory) : memory_(memory), size_(memory.size()), origin_(memory.origin()) {}
  File(std::shared_ptr<const Descriptor> descriptor, uint64_t start, uint64_t size)
      : descriptor_(std::move(descriptor)), start_(start), size_(size) {}

  // Opens a regular file. The Error gives the cause only; the caller knows the name to show.
  static File open(const std::string& path);

  uint64_t size() const { return size_; }

  // The offset at which this window starts, as error messages count it.
  uint64_t origin() const { return origin_; }

  // A part of this file. `what` names it in the error if it does not fit.
  File window(uint64_t at, uint64_t size, std::string_view what) const;

  // A part of this file that is a file in its own right: its offsets count from 0.
  File member(uint64_t at, uint64_t size, std::string_view what) const;

  // The result lives in `buffer`, or in the memory that this file views.
  Bytes read(uint64_t at, uint64_t size, Buffer& buffer) const;
  Bytes read_all(Buffer& buffer) const { return read(0, size_, buffer); }

  // As much of [at, at + size) as exists.
  Bytes read_up_to(uint64_t at, uint64_t size, Buffer& buffer) const;

  template <class T>
  T read(uint64_t at) const {
    static_assert(std::is_trivially_copyable_v<T>);
    T value;
    read_into(at, sizeof value, reinterpret_cast<char*>(&value));
    return value;
  }

  void read_into(uint64_t at, uint64_t size, char* out) const;

  // Writes all of it at a descriptor's position, within the kernel where that can be done.
  void copy_to(int out) const;

 private:
  void require(uint64_t at, uint64_t size, std::string_view what) const;

  std::shared_ptr<const Descriptor> descriptor_;
  Bytes memory_;
  uint64_t start_ = 0;
  uint64_t size_ = 0;
  uint64_t origin_ = 0;
};

}  // namespace cuvet
