// Runs code that may hang or crash, as calls into a sick GPU's driver do.
#pragma once

#include <chrono>
#include <functional>
#include <string>
#include <vector>

namespace cuvet {

using Record = std::vector<std::string>;

// The child's way to report. A record is delivered even if the child dies right after.
using SendRecord = std::function<void(const Record&)>;

struct ChildRun {
  enum class End { finished, hung, crashed };

  std::vector<Record> records;
  End end = End::finished;
};

// Forks and runs `body`, so no other thread may be at work. A child that sends nothing for
// `patience` is killed and not waited for: one that is stuck in the kernel cannot die.
ChildRun run_in_child(std::chrono::milliseconds patience,
                      const std::function<void(const SendRecord&)>& body);

}  // namespace cuvet
