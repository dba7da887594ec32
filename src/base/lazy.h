#pragma once

#include <mutex>
#include <optional>

namespace cuvet {

// A value that is made on first use, once, by whichever thread asks first.
template <class T>
class Lazy {
 public:
  template <class Make>
  const T& get(const Make& make) const {
    const std::lock_guard lock(mutex_);
    if (!value_) value_.emplace(make());
    return *value_;
  }

 private:
  mutable std::mutex mutex_;
  mutable std::optional<T> value_;
};

}  // namespace cuvet
