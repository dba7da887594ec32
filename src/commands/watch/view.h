#pragma once

#include <deque>
#include <string>
#include <vector>

#include "report/report.h"
#include "telemetry/usage.h"

namespace cuvet::watch {

// The GPUs as they are now, with a short history of each.
class View {
 public:
  void add(const Samples& samples);
  std::vector<Block> blocks(std::string_view driver_version,
                            const std::vector<Usage>& so_far) const;

 private:
  Table history_table() const;

  std::deque<Samples> recent_;
};

// Text that replaces what a terminal of `rows` lines shows. It leaves no mode of the terminal set.
std::string as_full_screen(std::string_view text, size_t rows);

}  // namespace cuvet::watch
