#include "rules/loader/fault.h"

#include "base/lists.h"
#include "base/path.h"

namespace cuvet {

Verdict Fault::verdict() const {
  if (finding.severity == Severity::note) return Verdict::no_gpu_code;
  if (finding.severity == Severity::error) return Verdict::fails;
  return uncertain ? Verdict::unknown : Verdict::degraded;
}

Finding& Fault::blame(const Binary& file, const Startup& startup) {
  add_once(finding.paths, file.path);
  files.insert({&file, startup.entry.binary});
  startups.insert(&startup);
  return finding;
}

std::string located(const Binary& binary) {
  return binary.outside ? binary.path + " (outside the input)" : binary.path;
}

std::string unshadow_advice(const Candidate& winner) {
  const std::string_view folder = parent_path(winner.path);
  switch (winner.via) {
    case Via::library_path: return fmt::format("take {} off LD_LIBRARY_PATH", folder);
    case Via::cache:
      return fmt::format("take {} out of /etc/ld.so.conf.d and run ldconfig", folder);
    case Via::rpath:
    case Via::runpath: return fmt::format("take {} out of {}", folder, describe_rule(winner));
    default: return fmt::format("remove or upgrade {}", winner.binary->path);
  }
}

}  // namespace cuvet
