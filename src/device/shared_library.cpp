#include "device/shared_library.h"

#include <dlfcn.h>
#include <link.h>

#include "base/error.h"

namespace cuvet {

SharedLibrary::SharedLibrary(std::string name)
    : name_(std::move(name)), handle_(::dlopen(name_.c_str(), RTLD_NOW | RTLD_LOCAL)) {
  if (handle_ == nullptr) throw Error("{}", ::dlerror());
}

bool SharedLibrary::has(const char* function) const {
  return ::dlsym(handle_, function) != nullptr;
}

std::string SharedLibrary::path() const {
  const link_map* map = nullptr;
  return ::dlinfo(handle_, RTLD_DI_LINKMAP, &map) == 0 ? map->l_name : name_;
}

void* SharedLibrary::address_of(const char* function) const {
  void* address = ::dlsym(handle_, function);
  if (address == nullptr) throw Error("{} has no function {}", name_, function);
  return address;
}

}  // namespace cuvet
