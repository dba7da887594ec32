// What `bench` measured, as `--save` keeps it. Peaks and verdicts are not kept: they are worked out
// again when a run is read, so an old run gains from what a newer release knows.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/arch.h"

namespace cuvet {

class Json;

struct BenchDevice {
  std::string name;
  Arch arch;
  std::string driver;
  int ordinal = 0;
  int sms = 0;
  double sm_mhz = 0;  // The rated clocks.
  double memory_mhz = 0;
  int memory_bus_bits = 0;
  uint64_t l2_bytes = 0;
  uint64_t memory_bytes = 0;
  bool integrated = false;   // It shares the host's memory.
  bool partitioned = false;  // MIG.
  bool from_ptx = false;
  int other_processes = 0;
  std::optional<double> power_limit_watts;
  std::optional<double> default_power_limit_watts;
  std::optional<int> pcie_generation;  // The best that this GPU and this host can agree on.
  std::optional<int> pcie_width;
};

// The state of a GPU while it worked. What could not be read is absent.
struct Conditions {
  std::optional<double> sm_mhz;
  std::optional<double> memory_mhz;
  std::optional<double> watts;
  std::optional<double> celsius;
  std::optional<uint64_t> throttle;  // The bits of device/throttle.h.
  std::optional<int> pcie_generation;
  std::optional<int> pcie_width;
};

struct Measurement {
  std::string test;
  std::string peer;  // The other GPU of a peer copy.
  double value = 0;  // The median, in the test's unit.
  double noise = 0;  // The samples' standard deviation over their mean.
  int samples = 0;
  Conditions conditions;
  std::string wrong;    // How its output was wrong, if it was.
  std::string skipped;  // Why there is no value, if there is none.
};

struct SweepPoint {
  double x = 0;
  double value = 0;
  double noise = 0;
};

struct Sweep {
  std::string test;
  std::vector<SweepPoint> points;
  std::string wrong;
};

struct BurnSample {
  double seconds = 0;
  double rounds_per_second = 0;
  Conditions conditions;
  std::string wrong;
};

struct BenchRun {
  BenchDevice device;
  std::string date;  // UTC
  double seconds = 0;
  std::vector<Measurement> measurements;
  std::vector<Sweep> sweeps;
  std::vector<BurnSample> burn;
  std::optional<uint64_t> new_ecc_errors;  // Uncorrected ones.
  std::vector<int> xids;
  std::string failure;  // What ended the run early.
};

Json bench_run_json(const BenchRun& run);
std::string bench_file_text(const std::vector<BenchRun>& runs);

// The Error gives the cause only.
std::vector<BenchRun> parse_bench_file(std::string_view raw);

// The Error names the file.
std::vector<BenchRun> read_bench_file(const std::string& path);

}  // namespace cuvet
