// Compilation at run time. The kernels do not exist yet, so only the tools can be judged: whether
// they are there, know the GPU, and make code that the driver takes.
#pragma once

#include <map>
#include <vector>

#include "rules/loader/fault.h"
#include "rules/packages/tool_search.h"

namespace cuvet {

// A package that compiles.
struct Compilation {
  const GpuPackage* package;
  std::string feature;  // That depends on it; "" for all that the package does.
  bool needed = true;   // If not, it may never compile, and its tools raise no alarm.
  std::map<Tool, std::vector<ToolCopy>> found;
  std::vector<Tool> unseen;  // They would be the system's, which is not part of the check.

  // "nvcc 13.0", or "" if it has no compiler of CUDA's that we know of.
  std::string compiler() const;
};

class Compilers {
 public:
  // Reports the tools that are missing.
  Compilers(const Install& install, const std::vector<const Binary*>& reached,
            const Catalog& catalog, Faults& faults);

  const std::vector<Compilation>& compilations() const { return compilations_; }

  void fit(const Target& target, Faults& faults) const;

 private:
  void add(const GpuPackage& package, Faults& faults);
  void report_missing(const Compilation& compilation, const std::vector<Tool>& missing,
                      Faults& faults) const;
  void fit_tool(const Compilation& compilation, Tool tool, const Target& target,
                Faults& faults) const;

  void find_ptx_makers(const Startup& startup);
  void fit_ptx_makers(const Target& target, Faults& faults) const;

  // A file that has NVRTC make PTX and never a cubin, so that the driver must compile the result.
  struct PtxMaker {
    const Startup* startup;
    const Binary* caller;
    Version release;
  };

  const Install& install_;
  const Catalog& catalog_;
  std::vector<Compilation> compilations_;
  std::vector<std::pair<const Binary*, Version>> loaded_nvrtc_;
  std::vector<PtxMaker> ptx_makers_;
};

}  // namespace cuvet
