#include "coverage/modules.h"

#include <map>
#include <tuple>

#include "base/lists.h"
#include "base/text.h"
#include "binary/gpu/unpack.h"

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

// A fatbin's images define the same functions, except that some may be compiled to nothing. So
// try the smallest, and if that is empty, the largest.
std::vector<Function> functions_of(const File& file, const Fatbin& fatbin) {
  std::vector<Function> some_unknown(1);
  auto images = filtered(fatbin.images, &Image::readable);
  sort_by(images, &Image::size);
  try {
    Unpacker unpacker;
    std::vector<Function> functions;
    if (!images.empty()) functions = unpacker.functions(file, images.front());
    if (functions.empty() && images.size() > 1) functions = unpacker.functions(file, images.back());
    // NVIDIA's libraries try this empty kernel to see what the GPU can run. Failing is its job.
    std::erase_if(functions,
                  [](const Function& f) { return contains(f.name, "nopHardwareDetection"); });
    return functions.empty() && images.size() < fatbin.images.size() ? some_unknown : functions;
  } catch (const Malformed&) {
    return some_unknown;  // `--deep` reports the damage.
  }
}

}  // namespace

ModuleGroup::ModuleGroup(const Binary& binary, std::vector<const Fatbin*> fatbins)
    : binary_(binary), fatbins_(std::move(fatbins)), counts_(fatbins_.size()) {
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
    const File file = binary_.open();
    for (const Fatbin* fatbin : fatbins_) {
      const std::vector<Function> functions = functions_of(file, *fatbin);
      if (const Function* kernel = first_where(functions, &Function::is_kernel))
        return kernel->name;
      if (!functions.empty()) return functions[0].name;
    }
    return std::nullopt;
  });
}

size_t ModuleGroup::count_functions(size_t index) const {
  return counts_[index].get([&] { return functions_of(binary_.open(), *fatbins_[index]).size(); });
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
