#include "coverage/stubs.h"

#include <map>

#include "base/text.h"
#include "coverage/selection.h"
#include "package/binary_facts.h"

namespace cuvet {

Stubs find_stubs(const Modules& modules, const Target& target) {
  const BinaryFacts facts(modules.binary());
  Stubs stubs;
  std::map<std::string, size_t> by_name;
  for (const ModuleGroup& group : modules.registered()) {
    const Selection selection = select_image(group.images(), target);
    if (!selection.native()) continue;
    for (const Fatbin* fatbin : group.fatbins()) {
      const FunctionTally& found = facts.stubs(*fatbin, selection.image - group.images().data());
      if (found.count == 0) continue;
      stubs.kernels += found.count;
      const std::string name = short_name(found.sample);
      if ((by_name[name] += found.count) > by_name[stubs.commonest]) stubs.commonest = name;
    }
  }
  return stubs;
}

}  // namespace cuvet
