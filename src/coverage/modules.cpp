#include "coverage/modules.h"

#include <map>
#include <tuple>

#include "base/lists.h"
#include "package/binary_facts.h"

namespace cuvet {
namespace {

// All that selection looks at.
auto shape_of(const Fatbin& fatbin) {
  return map_to(fatbin.images, [](const Image& image) {
    return std::tuple(image.kind, image.arch, image.ptx_isa, image.codec, image.toolkit.major);
  });
}

void group_by_shape(const Binary& binary, Fatbin::Role role, std::deque<ModuleGroup>& groups) {
  std::map<decltype(shape_of({})), std::vector<const Fatbin*>> shapes;
  for (const Fatbin& fatbin : binary.contents.fatbins)
    if (fatbin.role == role && !fatbin.images.empty()) shapes[shape_of(fatbin)].push_back(&fatbin);
  for (auto& [shape, fatbins] : shapes) groups.emplace_back(binary, std::move(fatbins));
}

}  // namespace

ModuleGroup::ModuleGroup(const Binary& binary, std::vector<const Fatbin*> fatbins)
    : binary_(binary), fatbins_(std::move(fatbins)) {
  sort_by(fatbins_, &Fatbin::size);
  std::set<int> majors;
  for (const Image& image : images()) {
    if (image.is_cubin()) cubins_.insert(image.arch);
    if (image.is_ptx()) ptx_.insert(image.arch);
    majors.insert(image.arch.major());
  }
  generations_ = static_cast<int>(majors.size());
}

uint64_t ModuleGroup::total_size(const Image& image) const {
  uint64_t total = 0;
  for (const Fatbin* fatbin : fatbins_) total += fatbin->images[&image - images().data()].size;
  return total;
}

const std::optional<std::string>& ModuleGroup::sample() const {
  return sample_.get([&]() -> std::optional<std::string> {
    for (const Fatbin* fatbin : fatbins_)
      if (const FunctionTally& found = BinaryFacts(binary_).functions(*fatbin); found.count > 0)
        return found.sample;
    return std::nullopt;
  });
}

size_t ModuleGroup::count_functions(size_t index) const {
  return BinaryFacts(binary_).functions(*fatbins_[index]).count;
}

Modules::Modules(const Binary& binary) : binary_(binary) {
  group_by_shape(binary, Fatbin::Role::module, registered_);
  group_by_shape(binary, Fatbin::Role::self_loaded, self_loaded_);
  group_by_shape(binary, Fatbin::Role::link_input, link_inputs_);
}

const std::vector<const ModuleGroup*>& Modules::core() const {
  return core_.get([&] {
    auto widest_first = map_to(registered_, [](const ModuleGroup& group) { return &group; });
    sort_by(widest_first, [](const ModuleGroup* group) { return -group->generations(); });
    std::vector<const ModuleGroup*> core;
    for (const ModuleGroup* group : widest_first) {
      if (!core.empty() && group->generations() < core[0]->generations()) break;
      if (group->has_functions()) core.push_back(group);
    }
    return core;
  });
}

bool Modules::is_core(const ModuleGroup& group) const {
  return group.fatbins()[0]->role == Fatbin::Role::module && !core().empty() &&
         group.generations() == core()[0]->generations() && group.has_functions();
}

}  // namespace cuvet
