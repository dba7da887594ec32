#pragma once

#include <sys/mman.h>

#include <bit>
#include <cstdint>
#include <cstring>
#include <memory>
#include <span>
#include <string_view>
#include <type_traits>

#include "base/error.h"

namespace cuvet {

constexpr uint64_t kib = 1024;
constexpr uint64_t mib = 1024 * kib;
constexpr uint64_t gib = 1024 * mib;

constexpr uint64_t ceil_div(uint64_t value, uint64_t unit) { return (value + unit - 1) / unit; }
constexpr uint64_t round_up(uint64_t value, uint64_t unit) { return ceil_div(value, unit) * unit; }

// Whether [at, at + size) lies within `whole` bytes. Cannot overflow.
constexpr bool fits(uint64_t at, uint64_t size, uint64_t whole) {
  return at <= whole && size <= whole - at;
}

template <class T>
std::string bytes_of(const T& value) {
  static_assert(std::is_trivially_copyable_v<T>);
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

// A borrowed window on untrusted bytes: the one door that every parser reads through.
// `origin` is its offset in the file, for error messages.
class Bytes {
 public:
  Bytes() = default;
  explicit Bytes(std::string_view data, uint64_t origin = 0) : data_(data), origin_(origin) {}

  const char* data() const { return data_.data(); }
  uint64_t size() const { return data_.size(); }
  uint64_t origin() const { return origin_; }
  std::string_view view() const { return data_; }
  bool starts_with(std::string_view prefix) const { return data_.starts_with(prefix); }

  Bytes slice(uint64_t at, uint64_t size) const {
    if (!fits(at, size, data_.size())) overrun(at, size);
    return Bytes({data_.data() + at, size}, origin_ + at);
  }

  Bytes from(uint64_t at) const { return slice(at, at <= size() ? size() - at : 0); }

  template <class T>
  T read(uint64_t at) const {
    static_assert(std::is_trivially_copyable_v<T> && std::endian::native == std::endian::little);
    T value;
    std::memcpy(&value, slice(at, sizeof value).data(), sizeof value);
    return value;
  }

  std::string_view c_string(uint64_t at) const {
    const std::string_view rest = from(at).view();
    const size_t end = rest.find('\0');
    if (end == std::string_view::npos) throw Malformed(origin_ + at, "a string has no end");
    return rest.substr(0, end);
  }

 private:
  [[noreturn, gnu::cold, gnu::noinline]] void overrun(uint64_t at, uint64_t size) const {
    throw Malformed(origin_ + at, "{} bytes overrun their region, which ends at {:#x}", size,
                    origin_ + data_.size());
  }

  std::string_view data_;
  uint64_t origin_ = 0;
};

// Reusable storage that is never cleared, so pages that nobody writes cost nothing.
class Buffer {
 public:
  // Room for `size` bytes. Earlier contents are lost.
  char* reserve(uint64_t size) {
    if (size > capacity_ || !data_) {
      data_.reset();
      data_ = std::make_unique_for_overwrite<char[]>(size);
      capacity_ = size;
      ask_for_huge_pages();
    }
    return data_.get();
  }

 private:
  // Filling a large buffer otherwise spends much of its time on page faults.
  void ask_for_huge_pages() {
    constexpr uint64_t page = 2 * mib;
    if (capacity_ < 4 * page) return;
    const auto address = reinterpret_cast<uintptr_t>(data_.get());
    const uint64_t skipped = round_up(address, page) - address;
    ::madvise(data_.get() + skipped, (capacity_ - skipped) / page * page, MADV_HUGEPAGE);
  }

  std::unique_ptr<char[]> data_;
  uint64_t capacity_ = 0;
};

}  // namespace cuvet
