// cuvet as a library: `check`, `inspect` and occupancy, as plain values.
//
//   find_package(cuvet REQUIRED)
//   target_link_libraries(app PRIVATE cuvet::cuvet)
//
// A job that cannot be done, such as one with a missing path or an unknown GPU, throws a
// std::runtime_error whose message is written for the user. A damaged file is a finding instead.
// Any thread may call these functions. They read no configuration file and never use the driver.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace cuvet::api {

// "0.1.0"
std::string_view version();

enum class Severity { note, warning, error };

// From best to worst.
enum class Verdict { no_gpu_code, runs, jit, unknown, degraded, fails, unsupported };

// As the program prints them.
std::string_view to_string(Severity severity);
std::string_view to_string(Verdict verdict);

// One cause, however many files and targets share it. Names from the input are not escaped.
struct Finding {
  std::string rule;  // "no-kernel-image"
  Severity severity = Severity::note;
  std::vector<std::string> paths;
  std::vector<std::string> targets;
  std::string message;
  std::string fix;
};

struct CheckOptions {
  std::vector<std::string> gpus{};                   // "h100", "sm_107", "rubin". At least one.
  std::vector<std::string> drivers{};                // "580", "cuda-12.8". If none, the newest.
  std::map<std::string, std::string> environment{};  // The target's, such as LD_LIBRARY_PATH.
  bool strict = false;                               // Every unusable module is an error.
  std::vector<std::string> packages{};               // Judge only these, and what they load.
  bool isolated = false;  // Leave out this machine's libraries, tools and variables.
};

struct FileVerdict {
  std::string path;
  Verdict verdict = Verdict::unknown;
};

struct TargetVerdict {
  std::string gpu;   // "H100 SXM"
  std::string arch;  // "sm_90"
  std::string driver;
  std::string oldest_driver;  // That would do. Empty if drivers were named, or if none would.
  Verdict verdict = Verdict::unknown;
  std::vector<FileVerdict> files;
};

// A Python distribution, a conda package or a program that has to do with the GPU.
struct PackageVerdict {
  std::string name;
  std::string version;            // Empty if it is not known.
  std::vector<Verdict> verdicts;  // One for each target.
};

// What no verdict covers, such as kernels that are downloaded at run time.
struct NotJudged {
  std::string package;
  std::string what;
};

struct CheckResult {
  std::vector<TargetVerdict> targets;  // Every GPU with every driver, GPU by GPU.
  std::vector<Finding> findings;       // Errors first.
  std::vector<PackageVerdict> packages{};
  std::vector<NotJudged> not_judged{};
};

// Will these binaries, folders, packages or images run on those GPUs and drivers?
CheckResult check(const std::vector<std::string>& paths, const CheckOptions& options);

struct Image {
  std::string kind;  // "cubin", "ptx", "lto"
  std::string arch;  // "sm_90a"
  uint64_t size = 0;
  uint64_t stored_size = 0;
};

// Builds of the same code, of which the driver picks one.
struct Fatbin {
  std::string section;
  uint64_t offset = 0;
  std::vector<Image> images;
};

struct FileContents {
  std::string path;
  std::vector<Fatbin> fatbins;
};

struct InspectResult {
  std::vector<FileContents> files;
  std::vector<Finding> findings;  // About files that could not be read.
};

// What GPU code is inside?
InspectResult inspect(const std::vector<std::string>& paths);

// What one block of a kernel takes.
struct Block {
  uint32_t threads = 0;
  uint32_t registers = 0;     // For each thread.
  uint64_t shared_bytes = 0;  // Static and dynamic. Over 48 KiB, the opt-in is assumed.
  uint32_t barriers = 0;
};

struct Occupancy {
  int blocks_per_sm = 0;  // 0 if the launch fails.
  int warps_per_sm = 0;
  double fraction = 0;   // Of the warps that an SM can hold.
  std::string limiter;   // What keeps one more block out. Empty if the launch fails.
  int launch_error = 0;  // CUDA's code, or 0.
};

// How many such blocks fit on one SM? `gpu` must name one known architecture.
Occupancy occupancy(const std::string& gpu, const Block& block);

}  // namespace cuvet::api
