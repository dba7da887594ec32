// What the loader model says of an install, whatever the target and then for each.
#pragma once

#include <optional>
#include <set>
#include <vector>

#include "loader/driver_library.h"
#include "rules/loader/library_faults.h"

namespace cuvet {

// How an install suits one target.
struct Fit {
  Driver driver;  // The one that its code meets: the target's, or a cuda-compat library.
  Faults faults;
};

class Assessment {
 public:
  Assessment(const Install& install, const Catalog& catalog);

  const Install& install() const { return install_; }
  const Faults& faults() const { return faults_; }

  // The files that its entry points load, in the order first met.
  const std::vector<const Binary*>& reached() const { return reached_; }

  // `processor` is the target's, if that is known.
  Fit fit(const Target& target, std::optional<uint16_t> processor) const;

 private:
  struct DriverUse {
    DriverLibrary library;
    Candidate found;
    const Startup* startup;
  };

  struct DriverCall {
    Version cuda;
    std::string_view name;
    const Binary* caller;
    const Startup* startup;
  };

  struct Compiler {
    const Binary* binary;
    Version release;
    bool for_triton;
  };

  void find_driver_uses();
  void find_compilers();
  void fit_processor(const Target& target, std::optional<uint16_t> processor, Fit& fit) const;
  void fit_requirements(const Target& target, Fit& fit) const;
  void fit_compat(const Target& target, Fit& fit) const;
  void fit_driver_calls(const Target& target, Fit& fit) const;
  void fit_compilers(const Target& target, Fit& fit) const;

  const Install& install_;
  const Catalog& catalog_;
  Faults faults_;
  std::vector<const Binary*> reached_;
  std::vector<DriverUse> compat_;
  std::optional<DriverLibrary> container_compat_;
  std::vector<DriverCall> driver_calls_;  // Newest first.
  std::vector<Compiler> compilers_;
};

}  // namespace cuvet
