#include "cli/run.h"

int main(int argc, char** argv) { return cuvet::run_command_line(argc, argv); }
