#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "commands/summarize/frames.h"
#include "commands/summarize/profile.h"
#include "telemetry/gpu_log.h"

namespace cuvet::summary {

struct Options {
  std::vector<std::string> paths;  // "-" is standard input.
  std::string process;             // A glob of its name, or its id.
  std::string kernel;              // A glob.
  size_t top = 10;
  std::optional<double> interval;  // Of logs without times.
};

struct Capture {
  std::string path;
  std::string label;  // What tells it from the other captures. Empty if there are none.
  std::string_view kind;
  std::variant<std::monostate, std::vector<Frames>, Profile, GpuLog> content;
  Flaws flaws;
  std::string error;  // Why there is no content.
};

// Tells its kind from what it holds, and reads it in one pass.
Capture read_capture(const std::string& path, const Options& options);

}  // namespace cuvet::summary
