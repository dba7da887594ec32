// Whether a library runs on a target.
//
// "Every fatbin must load" is wrong: on an H100, 1,185 of cuBLASLt's 2,782 do not, because they
// hold kernels for other GPUs that it never launches there. "Some fatbin loads" is wrong too: it
// passes an NCCL whose one large module is missing. So the rule asks what the build intended:
//
//   fails      a core module (coverage/modules.h) is unusable, and so are 95% of the functions
//   degraded   an unusable module is a gap: one that this GPU was meant to use
//   jit        no gap, but a core module, or every usable one, needs the driver's compiler
//   runs       the rest
//
// A module whose targets are all newer than the GPU is never a gap. Any other unusable one is, if
//   - it is core, and the core spans more than one generation; or
//   - the GPU is newer than all its cubins, and the driver refuses its PTX (but see Scrutiny); or
//   - the library has no cubin at all for this GPU, and its newest older architecture used it.
#pragma once

#include <string_view>
#include <vector>

#include "coverage/modules.h"
#include "coverage/selection.h"

namespace cuvet {

// From best to worst.
enum class Verdict { no_gpu_code, runs, jit, unknown, degraded, fails, unsupported };

std::string_view to_string(Verdict verdict);

// What the driver does with the fatbins of one group.
struct Outcome {
  const ModuleGroup* group;
  Selection selection;
};

// Why a verdict is `unknown`.
enum class Doubt {
  none,
  unknown_gpu,
  unknown_driver,
  desktop_cubin_on_tegra,
  opaque_code,
  newer_toolkit
};

struct Coverage {
  Verdict verdict = Verdict::no_gpu_code;
  bool runtime_too_new = false;  // Then nothing loads, whatever the rest says.
  bool slimmed_away = false;     // `cuvet slim` removed code that this GPU needs.
  bool jit_forced = false;       // By the target's environment, or by an image's own.
  Doubt doubt = Doubt::none;
  std::vector<Outcome> gaps;         // Unusable, and the reason for `fails` or `degraded`.
  std::vector<Outcome> specialised;  // Unusable, but meant for other GPUs. May have no functions.
  std::vector<Outcome> compiled;     // Usable through JIT. May have no functions.
  std::vector<std::string> missing_kernels;  // Sought only under strict scrutiny.

  uint64_t jit_bytes() const;
};

enum class Scrutiny {
  // For NVIDIA's own libraries, PTX is no way forward beside cubins for the GPU, nor in the inputs
  // of a device link: NCCL's 120 MB had not finished linking after three minutes.
  vendor,
  normal,
  strict,  // Every unusable module is a failure, and every missing kernel.
};
Coverage judge(const Modules& modules, const Target& target, const Catalog& catalog,
               Scrutiny scrutiny = Scrutiny::normal);

}  // namespace cuvet
