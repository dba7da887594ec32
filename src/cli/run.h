#pragma once

namespace cuvet {

// Returns the exit status: 0 if no error was found, 1 if one was, 2 if the job could not be done.
int run_command_line(int argc, char** argv);

}  // namespace cuvet
