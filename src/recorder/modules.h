// Where the GPU code that a program hands to the driver came from.
#pragma once

#include <map>
#include <tuple>

#include "recorder/objects.h"
#include "recorder/signatures.h"

namespace cuvet::recorder {

class Modules {
 public:
  Modules(Journal& journal, Objects& objects) : journal_(journal), objects_(objects) {}

  // The same code gives the same entry, however often it is loaded.
  Entry<journal::Module> loaded_by(const Arguments& arguments);
  Entry<journal::Kernel> kernel(Ref module, std::string_view name);

 private:
  Journal& journal_;
  Objects& objects_;
  std::map<std::tuple<Ref, uint64_t, Ref, Ref>, Entry<journal::Module>> modules_;
  std::map<std::pair<Ref, Ref>, Entry<journal::Kernel>> kernels_;
};

}  // namespace cuvet::recorder
