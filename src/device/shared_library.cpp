#include "device/shared_library.h"

#include <dlfcn.h>

#include "base/error.h"

namespace cuvet {

SharedLibrary::SharedLibrary(std::string name)
    : name_(std::move(name)), handle_(::dlopen(name_.c_str(), RTLD_NOW | RTLD_LOCAL)) {
  if (handle_ == nullptr) throw Error("{}", ::dlerror());
}

void* SharedLibrary::address_of(const char* function) const {
  void* address = ::dlsym(handle_, function);
  if (address == nullptr) throw Error("{} has no function {}", name_, function);
  return address;
}

}  // namespace cuvet
