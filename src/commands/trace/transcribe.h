// Turns the journals of a run into a Trace.
#pragma once

#include "commands/trace/journal_file.h"
#include "commands/trace/saved_trace.h"

namespace cuvet {

// Adds the processes and files. `start` is when the command was started.
void transcribe(const std::vector<const JournalFile*>& journals, uint64_t start,
                const Catalog& catalog, Trace& trace);

}  // namespace cuvet
