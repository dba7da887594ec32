#include "rules/loader/assessment.h"

#include "base/lists.h"
#include "base/path.h"
#include "rules/loader/mixing_faults.h"
#include "rules/loader/rules.h"
#include "rules/loader/symbol_faults.h"

namespace cuvet {

Assessment::Assessment(const Install& install, const Catalog& catalog)
    : install_(install), catalog_(catalog) {
  const std::vector<LiveStep> steps = find_library_faults(install, faults_);
  std::set<const Binary*> seen;
  for (const LiveStep& live : steps) {
    find_symbol_faults(live, faults_);
    for (const size_t index : live.step->load.closure) {
      const Object& object = live.startup->object(index);
      if (!catalog.software().is("driver_library", object.name()) &&
          seen.insert(&object.binary()).second)
        reached_.push_back(&object.binary());
    }
    for (const Import& call : live.step->binding.driver_calls)
      if (const auto cuda = catalog.software().first_cuda_with(call.symbol->name))
        driver_calls_.push_back({*cuda, call.symbol->name,
                                 &live.startup->object(call.importer).binary(), live.startup});
  }
  sort_by(driver_calls_,
          [](const DriverCall& call) { return std::pair(-call.cuda.major, -call.cuda.minor); });
  find_mixing_faults(steps, faults_);
  find_driver_uses();
  find_compilers();
}

void Assessment::find_driver_uses() {
  constexpr int stub_library = 34;
  const System& system = install_.system();
  std::map<const Binary*, DriverLibrary> known;
  for (const Startup& startup : install_.startups()) {
    if (!startup.libcuda) continue;
    const Candidate& found = *startup.libcuda;
    if (!known.contains(found.binary)) known[found.binary] = identify_libcuda(*found.binary);
    const DriverLibrary& library = known[found.binary];
    if (library.kind == DriverLibrary::Kind::compat && library.version)
      compat_.push_back({library, found, &startup});
    if (library.kind != DriverLibrary::Kind::stub || found.via == Via::assumed) continue;
    faults_
        .add(rule::stub_libcuda, Severity::error, found.binary->path,
             [&](Fault& fault) {
               fault.finding.message = fmt::format(
                   "libcuda.so.1 leads to the link-time stub, not the driver. The first CUDA call "
                   "fails with {}.",
                   catalog_.quote_error(stub_library));
               fault.finding.evidence = {fmt::format("{} is found through {}",
                                                     located(*found.binary), describe_rule(found))};
               fault.finding.fix = unshadow_advice(found);
             })
        .blame(*startup.entry.binary, startup);
  }
  if (install_.input().kind != Input::Kind::image) return;
  if (const Binary* compat = system.probe("/usr/local/cuda/compat/libcuda.so.1"))
    if (const DriverLibrary library = identify_libcuda(*compat); library.version)
      container_compat_ = library;
}

void Assessment::find_compilers() {
  const System& system = install_.system();
  const auto add = [&](const Binary* binary, bool for_triton) {
    if (const auto release =
            binary != nullptr ? BinaryFacts(*binary).compiler_release() : std::nullopt)
      compilers_.push_back({binary, *release, for_triton});
  };
  for (const Binary* binary : reached_)
    if (binary->contents.linkage.soname.starts_with("libnvrtc.so")) add(binary, false);

  const Tree& tree = system.inventory().tree();
  for (const std::string& site : install_.sites()) {
    const std::string triton = join_path(site, "triton");
    const auto named_here = [&](const Root& root) {
      return is_within(triton, root.path) || is_within(root.path, triton);
    };
    if (!tree.is_folder(triton) || !any_of(install_.input().roots, named_here)) continue;
    std::vector<std::string> paths = tree.matching(triton + "/backends/nvidia/bin/ptxas*");
    append(paths, tree.matching(triton + "/third_party/cuda/bin/ptxas"));
    // conda-forge's Triton uses the environment's own.
    if (paths.empty()) paths = {join_path(prefix_of_site(site), "bin/ptxas")};
    if (const std::string chosen = system.variable("TRITON_PTXAS_PATH"); !chosen.empty())
      paths.push_back(system.absolute(chosen));
    for (const std::string& path : paths) add(system.probe(path), true);
  }
}

}  // namespace cuvet
