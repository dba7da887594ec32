#pragma once

#include <string_view>
#include <vector>

#include "host/facts.h"

namespace cuvet::host {

// The clues in the output of `nvidia-smi --query-gpu=... --format=csv`. `columns` is the list from
// the command or the header, and `lines` the text after it. A row that gives no PCI address is
// about the GPU "#N".
std::vector<Clue> read_smi_table(std::string_view columns, std::string_view lines);

}  // namespace cuvet::host
