#include "base/lists.h"
#include "base/path.h"
#include "base/prose.h"
#include "base/text.h"
#include "commands/trace/module_findings.h"
#include "commands/trace/rules.h"
#include "commands/trace/trace.h"
#include "commands/trace/wording.h"
#include "report/collector.h"
#include "rules/loader/rules.h"

namespace cuvet {
namespace {

void find_gap(const TracedProcess& process, std::vector<Finding>& findings) {
  if (process.problem.empty()) return;
  Finding finding{.rule = &rule::trace_incomplete,
                  .message = fmt::format("It was not fully recorded: {}.", process.problem),
                  .fix = "point TMPDIR at a disk with room"};
  if (!process.program.empty()) finding.paths = {process.program};
  if (contains(process.problem, "already"))
    finding.fix = "run it without its profiler";
  else if (contains(process.problem, "driver is older"))
    finding.fix = "use a driver for CUDA 12 or later";
  else if (contains(process.problem, "CUPTI"))
    finding.fix =
        "name a libcupti.so that suits the driver with --cupti; the toolkit has one, "
        "and so has the Python package nvidia-cuda-cupti";
  findings.push_back(std::move(finding));
}

void find_leaks(const TracedProcess& process, const Catalog& catalog,
                std::vector<Finding>& findings) {
  constexpr size_t most_lines = 5;
  const auto lost_context = [](const TracedFailure& it) { return is_kernel_fault(it.code); };
  if (!process.exited || any_of(process.failures, lost_context)) return;
  // Without its callers, a handle may be anybody's.
  auto leaks = filtered(process.remainders, [&](const TracedRemainder& left) {
    return !left.site.callers.empty() && component_at(left.site, catalog) == nullptr;
  });
  if (leaks.empty()) return;
  sort_by(leaks, [](const TracedRemainder& leak) { return std::pair(~leak.bytes, ~leak.live); });

  const auto amount = [](const TracedRemainder& leak) {
    return counted(leak.live, leak.handle) +
           (leak.bytes > 0 ? fmt::format(" ({})", size_text(leak.bytes)) : "");
  };
  Finding finding{.rule = &rule::leak_at_exit, .fix = "release each where its work ends"};
  std::map<std::string, TracedRemainder> totals;
  for (const TracedRemainder& leak : leaks) {
    TracedRemainder& total = totals[leak.handle];
    total = {
        .handle = leak.handle, .live = total.live + leak.live, .bytes = total.bytes + leak.bytes};
    add_once(finding.paths, file_of(leak.site, process));
    if (finding.evidence.size() < most_lines)
      finding.evidence.push_back(fmt::format("{} from {}", amount(leak), describe_site(leak.site)));
  }
  if (leaks.size() > most_lines)
    finding.evidence.push_back("and " + counted(leaks.size() - most_lines, "more place"));
  finding.message =
      fmt::format("It exited without releasing {}.",
                  listed(map_to(totals, [&](auto& it) { return amount(it.second); })));
  findings.push_back(std::move(finding));
}

void find_library_faults(const TracedProcess& process, const Catalog& catalog,
                         std::vector<Finding>& findings) {
  std::map<std::string_view, const TracedLibrary*> by_stem;
  for (const TracedLibrary& library : process.libraries) {
    const TracedLibrary& rival =
        *by_stem.emplace(library_stem(library.name), &library).first->second;
    const Component* component = catalog.component_of(library.name);
    if (rival.name != library.name && component != nullptr && !component->optional)
      findings.push_back(
          {.rule = &rule::mixed_cuda_versions,
           .severity = Severity::warning,
           .paths = {rival.path, library.path},
           .message = fmt::format(
               "One process loaded both {} and {}, which belong to different CUDA releases.",
               rival.name, library.name),
           .fix = "build or install everything for one CUDA version"});
    else if (!library.predicted.empty() && library.predicted != library.path)
      findings.push_back(
          {.rule = &rule::unexpected_library,
           .paths = {library.path},
           .message = fmt::format("It was mapped as {}, where {} leads to {}.", library.name,
                                  library.found_through, library.predicted),
           .fix = "remove the copy that is not wanted, or fix the choice with `cuvet pin`"});
  }
}

void find_compilation(const Trace& trace, const TracedProcess& process, const Catalog& catalog,
                      std::vector<Finding>& findings) {
  constexpr uint64_t noticeable = 1'000'000'000;
  const TracedJit& jit = process.jit;
  if (auto note = explain_compilation(trace, process, catalog))
    findings.push_back(*std::move(note));
  const auto did_not_compile = [](const TracedFailure& it) {
    return it.code == 218 || (it.code >= 221 && it.code <= 223);
  };
  const bool is_full = jit.cache_limit > 0 && jit.cache_size > jit.cache_limit / 10 * 9;
  if (jit.compilations == 0 || (jit.cache_stores > 0 && !is_full) ||
      any_of(process.failures, did_not_compile))
    return;
  const bool disabled = has(process.variables, "CUDA_CACHE_DISABLE=1");
  findings.push_back(
      {.rule = &rule::jit_not_cached,
       .severity = jit.nanoseconds >= noticeable ? Severity::warning : Severity::note,
       .paths = {process.program},
       .message =
           is_full
               ? "The driver compiled PTX, and its cache is full, so older code is pushed out."
               : "The driver compiled PTX and stored nothing in its cache, so each run compiles "
                 "it again.",
       .evidence = {fmt::format("{} took {}", counted(jit.compilations, "compilation"),
                                elapsed_text(jit.nanoseconds))},
       .fix = disabled  ? "unset CUDA_CACHE_DISABLE"
              : is_full ? fmt::format("set CUDA_CACHE_MAXSIZE to more than {}", jit.cache_limit)
                        : "set CUDA_CACHE_PATH to a folder that can be written, and "
                          "CUDA_CACHE_MAXSIZE to more than the code's size"});
}

}  // namespace

std::vector<Finding> process_findings(const Trace& trace, const Catalog& catalog) {
  const auto is_blank = [](const TracedProcess& it) {
    return it.gpus.empty() && it.problem.empty() && it.failures.empty();
  };
  if (all_of(trace.processes, is_blank))
    return {{.rule = &rule::trace_incomplete,
             .message = "Nothing was recorded. No process reached a GPU, or it was started "
                        "without cuvet's environment, as under sudo, ssh or docker.",
             .fix = "if it should have used the GPU, run `cuvet doctor`, and `cuvet check` on the "
                    "program"}};
  std::vector<Finding> findings;
  for (const TracedProcess& process : trace.processes) {
    find_gap(process, findings);
    find_library_faults(process, catalog, findings);
    find_compilation(trace, process, catalog, findings);
    find_leaks(process, catalog, findings);
  }
  return merge_repeats(std::move(findings));  // The ranks of a job share their faults.
}

}  // namespace cuvet
