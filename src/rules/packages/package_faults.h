// Faults in what is installed, which no loader would report.
#pragma once

#include <set>

#include "loader/install.h"
#include "rules/loader/fault.h"

namespace cuvet {

// `reached` is the files that something loads. The loader's faults must be there already: a pin
// that explains one of those is not reported again.
void find_broken_pins(const Install& install, const std::set<const Binary*>& reached,
                      Faults& faults);

// Also files that went when another package was uninstalled.
void find_overwritten_files(const Install& install, const std::set<const Binary*>& reached,
                            Faults& faults);

// Modules for another Python, NumPy or CUDA than the one that they meet.
void find_misfit_modules(const Install& install, Faults& faults);

// Which build to advise depends on the target.
void find_cpu_builds(const Install& install, const Target& target, const Catalog& catalog,
                     Faults& faults);

// Where `library` lacks what `importer` needs because its package breaks a pin, makes that the fix.
void explain_by_pin(Fault& fault, const Install& install, const Binary& importer,
                    const Binary& library);

}  // namespace cuvet
