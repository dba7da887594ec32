// How much each file and fault matters on one target, and so each package's verdict.
//
// The loader and coverage models say what is broken. Whether that breaks the package depends on how
// surely the package loads it:
//
//   certain    `import package` loads it, unguarded. So does a package's main GPU module, wherever
//              it is imported, since its GPU work depends on it.
//   optional   Any other module. If it is broken, the package is degraded.
//   absent     It is not meant to work here, and raises no alarm. That is so if it is
//                - for other GPUs, while the package has code for this one;
//                - the twin of a build that does better;
//                - short of a library that the package does not require; or
//                - accepted in cuvet.toml.
//
// A package fails when one that it certainly imports does. And a package that came only as a
// requirement, and that nothing certainly imports, can degrade the install but not fail it.
#pragma once

#include <map>
#include <vector>

#include "rules/coverage/subject.h"
#include "rules/loader/assessment.h"
#include "rules/packages/acceptance.h"

namespace cuvet {

struct Excuse {
  enum class Kind : uint8_t { other_gpus, twin, lacks_library, accepted };

  Kind kind;
  std::string detail;  // The libraries, or the reason that was given.
};

struct PackageVerdict {
  Verdict verdict = Verdict::no_gpu_code;

  // Why it is worse than `jit`: one of these.
  const Rule* cause = nullptr;
  const Case* failing = nullptr;
  const GpuPackage* imported = nullptr;
};

struct Standing {
  std::map<const Binary*, Strength> files;  // Those that some startup reaches.
  std::map<const Fault*, Strength> faults;  // The same. Any other is certain.
  std::map<const Binary*, Excuse> excuses;
  std::map<const GpuPackage*, PackageVerdict> packages;

  Strength of(const Fault& fault) const;
};

struct Weighing {
  const Assessment& assessment;
  const Faults& fit;
  const Target& target;
  const std::map<const Binary*, const Case*>& cases;
  const std::vector<AcceptedModule>& accepted;
  bool strict = false;
  bool with_loader = true;  // If not, the faults that hold for every target are left out.
};

Standing weigh(const Weighing& weighing);

// Lists the excused files, in a note for each excuse.
void note_excuses(const Standing& standing, const Target& target, Findings& findings);

}  // namespace cuvet
