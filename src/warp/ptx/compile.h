// From PTX to a Program.
#pragma once

#include "binary/ptx/kernel.h"
#include "warp/program.h"

namespace cuvet::warp {

// Inlines calls and makes every operand a register; then orders, marks and slices the result. An
// Error if the kernel is past a limit of size or nesting.
Program compile(const PtxKernel& kernel);

Opcode decode(std::string_view text);
Space space_of(PtxSpace space);

// Tells which parameters are pointers.
void mark_pointers(Program& program);

// Finds the shared accesses that ptxas may join into a wider one.
void mark_neighbours(Program& program);

}  // namespace cuvet::warp
