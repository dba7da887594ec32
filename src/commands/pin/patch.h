#pragma once

#include <string>

#include "commands/pin/pin.h"

namespace cuvet {

enum class SearchTag { rpath, runpath };

// Has patchelf write the pin into a copy of the program, and puts that at `output` if the copy is
// sound and the loader model finds that it works. `pin.after` becomes the model's view of it.
void pin_search_path(Pin& pin, const PinOptions& options, SearchTag tag, const std::string& output,
                     const Catalog& catalog);

}  // namespace cuvet
