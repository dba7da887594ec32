#pragma once

#include "commands/trace/journal_file.h"

namespace cuvet {

// Writes the work on each stream, the compilations and the failures in the Trace Event format,
// which Perfetto opens. Times count from `start`.
void write_timeline(const std::vector<const JournalFile*>& journals, uint64_t start,
                    const std::string& path);

}  // namespace cuvet
