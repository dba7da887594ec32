// Reads a machine's files into clues. No root is needed, and nothing is run.
#pragma once

#include "host/machine/system.h"
#include "host/timeline.h"

namespace cuvet::host {

// Logs first: what the files show is newer than any line of them.
void survey_logs(const Machine& machine, const System& system, Timeline& timeline);
void survey_files(const Machine& machine, const System& system, Timeline& timeline);

// The parts of survey_files.
struct Bus {
  size_t gpus = 0;
  size_t free_gpus = 0;  // Not set aside for virtual machines.
  bool nvswitch = false;
};
Bus survey_bus(const Machine& machine, Timeline& timeline);
void survey_unloaded_module(const Machine& machine, const System& system, Timeline& timeline);
void survey_module_file(const Machine& machine, const System& system, Timeline& timeline);
void survey_libraries(const Machine& machine, const System& system, const std::string& running,
                      Timeline& timeline);
void survey_services(const Machine& machine, const System& system, const Bus& bus,
                     Timeline& timeline);

// Records where a driver library is, as Sign::libcuda or Sign::libnvml. Returns its version or "".
std::string observe_library(const Machine& machine, Sign sign, const std::string& path,
                            Timeline& timeline);

}  // namespace cuvet::host
