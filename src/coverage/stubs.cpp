#include "coverage/stubs.h"

#include <map>

#include "base/lists.h"
#include "base/text.h"
#include "binary/gpu/unpack.h"
#include "coverage/selection.h"

namespace cuvet {
namespace {

constexpr uint64_t largest_stub = 1 * kib;
constexpr uint64_t least_missing_per_stub = 16 * kib;
constexpr size_t convincing_count = 8;

std::vector<Function> stubs_in(const File& file, const Fatbin& fatbin, const Image& chosen,
                               Unpacker& unpacker) {
  const Image* largest = &chosen;
  for (const Image& image : fatbin.images)
    if (image.is_cubin() && image.readable() && image.size > largest->size) largest = &image;
  if (largest->size < 3 * chosen.size || !chosen.readable()) return {};
  try {
    auto small = filtered(unpacker.functions(file, chosen), [](const Function& f) {
      return f.is_kernel && f.code_size <= largest_stub;
    });
    if (largest->size - chosen.size < small.size() * least_missing_per_stub) return {};
    // Many small kernels in a small cubin speak for themselves. A few need their counterparts.
    if (small.size() >= convincing_count || small.empty()) return small;
    const std::vector<Function> full = unpacker.functions(file, *largest);
    return filtered(small, [&](const Function& stub) {
      return any_of(full, [&](const Function& f) {
        return f.name == stub.name && f.code_size >= least_missing_per_stub;
      });
    });
  } catch (const Malformed&) {  // `--deep` reports the damage.
  }
  return {};
}

}  // namespace

Stubs find_stubs(const Modules& modules, const Target& target) {
  if (modules.registered().empty()) return {};
  const File file = modules.binary().open();
  Unpacker unpacker;
  Stubs stubs;
  std::map<std::string, size_t> by_name;
  for (const ModuleGroup& group : modules.registered()) {
    const Selection selection = select_image(group.images(), target);
    if (!selection.native()) continue;
    for (const Fatbin* fatbin : group.fatbins()) {
      const auto found = stubs_in(
          file, *fatbin, fatbin->images[selection.image - group.images().data()], unpacker);
      if (found.empty()) continue;
      stubs.kernels += found.size();
      const std::string name = short_name(found[0].name);
      if ((by_name[name] += found.size()) > by_name[stubs.commonest]) stubs.commonest = name;
    }
  }
  return stubs;
}

}  // namespace cuvet
