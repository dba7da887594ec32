// A library's fatbins, grouped so that a verdict costs almost nothing.
//
// Thousands of fatbins come in a few dozen shapes: the same architectures, versions and
// compression in the same order. The driver treats all fatbins of a shape alike, so a target is
// tried once per shape. What needs unpacking is found on first use and kept.
#pragma once

#include <deque>
#include <set>
#include <vector>

#include "base/lazy.h"
#include "package/inventory.h"

namespace cuvet {

// Fatbins of one shape.
class ModuleGroup {
 public:
  ModuleGroup(const Binary& binary, std::vector<const Fatbin*> fatbins);

  const std::vector<const Fatbin*>& fatbins() const { return fatbins_; }
  const std::vector<Image>& images() const { return fatbins_[0]->images; }
  const std::set<Arch>& cubins() const { return cubins_; }
  const std::set<Arch>& ptx() const { return ptx_; }

  // How many major architectures it has code for.
  int generations() const { return generations_; }

  // The unpacked size, over all fatbins, of the counterparts of one of `images()`.
  uint64_t total_size(const Image& image) const;

  // Whether any fatbin defines a function. One that cannot be unpacked is taken to, and so is one
  // that is too large to be only data.
  bool has_functions() const { return images()[0].size > 8 * mib || sample().has_value(); }

  // The name of a kernel, or "" if none can be read.
  std::string sample_name() const { return sample().value_or(""); }

  // The functions that one of the fatbins defines.
  size_t count_functions(size_t index) const;

 private:
  const std::optional<std::string>& sample() const;

  const Binary& binary_;
  std::vector<const Fatbin*> fatbins_;  // Smallest first.
  std::set<Arch> cubins_;
  std::set<Arch> ptx_;
  int generations_;
  Lazy<std::optional<std::string>> sample_;
};

class Modules {
 public:
  explicit Modules(const Binary& binary);

  const Binary& binary() const { return binary_; }

  // Groups may turn out to have no functions; ask each only when it matters.
  const std::deque<ModuleGroup>& registered() const { return registered_; }
  const std::deque<ModuleGroup>& self_loaded() const { return self_loaded_; }

  const std::deque<ModuleGroup>& link_inputs() const { return link_inputs_; }

  // The core is the registered modules that span the most generations: the code that the build
  // meant for every GPU. Empty if no registered module has a function.
  const std::vector<const ModuleGroup*>& core() const;
  bool is_core(const ModuleGroup& group) const;

 private:
  const Binary& binary_;
  std::deque<ModuleGroup> registered_;
  std::deque<ModuleGroup> self_loaded_;
  std::deque<ModuleGroup> link_inputs_;
  Lazy<std::vector<const ModuleGroup*>> core_;
};

}  // namespace cuvet
