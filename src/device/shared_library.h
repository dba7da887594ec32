#pragma once

#include <string>

namespace cuvet {

// A library of NVIDIA's driver, opened at run time. It is never closed: the driver keeps threads.
class SharedLibrary {
 public:
  // The Error gives the loader's reason.
  explicit SharedLibrary(std::string name);

  // Calls a C function that returns a status. The argument types must be exactly the function's.
  template <class... Args>
  int call(const char* function, Args... args) const {
    return find<Args...>(function)(args...);
  }

  // For a function that is called too often to be looked up each time.
  template <class... Args>
  auto find(const char* function) const {
    return reinterpret_cast<int (*)(Args...)>(address_of(function));
  }

  bool has(const char* function) const;

  // The file that the loader chose.
  std::string path() const;

 private:
  void* address_of(const char* function) const;

  std::string name_;
  void* handle_;
};

}  // namespace cuvet
