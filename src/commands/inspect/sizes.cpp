#include "commands/inspect/sizes.h"

#include "coverage/selection.h"

namespace cuvet {

SizeBreakdown break_down(const std::vector<const Binary*>& binaries,
                         const std::vector<Target>& targets) {
  SizeBreakdown sizes;
  uint64_t in_fatbins = 0;
  for (const Binary* binary : binaries) {
    sizes.total += binary->size;
    for (const Fatbin& fatbin : binary->contents.fatbins) {
      const auto row_of = [&](const Image& image) -> SizeBreakdown::Row& {
        return sizes.rows[{fatbin.role, image.kind, image.arch}];
      };
      in_fatbins += fatbin.size;
      for (const Image& image : fatbin.images) {
        SizeBreakdown::Row& row = row_of(image);
        ++row.images;
        row.stored += image.stored_size;
        row.unpacked += image.size;
        row.selected.resize(targets.size());
        sizes.images += image.stored_size;
      }
      for (size_t i = 0; i < targets.size(); ++i)
        if (const Selection choice = select_image(fatbin.images, targets[i]); choice.usable())
          ++row_of(*choice.image).selected[i];
    }
  }
  sizes.framing = in_fatbins - sizes.images;
  sizes.host = sizes.total - in_fatbins;
  return sizes;
}

}  // namespace cuvet
