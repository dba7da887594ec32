#include "cli/input_flags.h"

#include "cli/progress.h"

namespace cuvet {

void InputFlags::add_to(CLI::App& flags) {
  flags.add_option("paths", paths, "Libraries, programs, objects, fatbins, cubins, PTX or folders")
      ->type_name("PATH")
      ->required();
  flags.add_flag("--deep", deep, "Unpack every image, to find damage inside large files too");
}

Inventories InputFlags::scan() const {
  Progress progress;
  const auto show = [&](size_t done, size_t total) { progress.show("reading files", done, total); };
  return take_inventories(open_inputs(paths), {.deep = deep, .progress = show});
}

}  // namespace cuvet
