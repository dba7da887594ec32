#include "commands/trace/module_findings.h"

#include <deque>

#include "base/lists.h"
#include "package/memory_tree.h"
#include "rules/coverage/coverage_findings.h"
#include "rules/coverage/fixes.h"
#include "rules/coverage/rules.h"

namespace cuvet {
namespace {

// A file as the coverage rules want it, made of the headers that the trace kept. It has no
// contents, and a module that cannot be unpacked is taken to hold kernels, as these did.
class RecalledFile {
 public:
  RecalledFile(const Trace& trace, const std::vector<const TracedModule*>& modules,
               const Catalog& catalog)
      : binary_(recall(trace, modules)), subject_(binary_, catalog) {}

  const Subject& subject() const { return subject_; }

  std::vector<Outcome> outcomes(const Target& target) const {
    return map_to(subject_.modules.registered(), [&](const ModuleGroup& group) {
      return Outcome{&group, select_image(group.images(), target)};
    });
  }

 private:
  Binary recall(const Trace& trace, const std::vector<const TracedModule*>& modules) {
    const std::string& path = modules[0]->path;
    Binary binary{path.empty() ? "code from memory" : path, "/module", {}, &tree_};
    tree_.add({binary.real_path});
    binary.named = true;
    for (const TracedModule* module : modules) {
      binary.contents.fatbins.push_back({.images = module->images});
      for (Image& image : binary.contents.fatbins.back().images) image.offset = 1;  // Past the end.
    }
    if (const auto* file = first_where(trace.files, [&](auto& it) { return it.path == path; })) {
      binary.contents.linkage.soname = file->soname;
      if (file->toolkit != Version{}) binary.contents.toolkit = file->toolkit;
      if (!file->slim_record.empty())
        binary.contents.slimmed = parse_slim_record(file->slim_record);
    }
    return binary;
  }

  MemoryTree tree_;
  Binary binary_;
  Subject subject_;
};

// What the driver did, in the words of a finding about one module rather than a whole file.
std::string refusal_text(LoadError error, const Selection& selection, const Target& target) {
  switch (error) {
    case LoadError::ptx_too_new:
      return fmt::format("its module relies on PTX {}, which driver {} cannot compile",
                         selection.image->ptx_isa, target.driver.name);
    case LoadError::jit_disabled:
      return "its module relies on PTX, and the environment switches JIT off";
    case LoadError::invalid_image:
      return fmt::format("its module is too new for driver {}", target.driver.name);
    default:
      return fmt::format("its module has no {} for {}", target.jit.forced ? "PTX" : "code",
                         target.gpu.label());
  }
}

}  // namespace

std::optional<Finding> explain_refusal(const Trace& trace, const TracedModule& module, int code,
                                       const Target& target, const Catalog& catalog) {
  const Selection selection = select_image(module.images, target);
  if (selection.usable() || static_cast<int>(selection.error) != code) return std::nullopt;

  const RecalledFile file(trace, {&module}, catalog);
  const auto& slimmed = file.subject().binary.contents.slimmed;
  Coverage coverage{.verdict = Verdict::fails};
  if (slimmed && selection.image == nullptr && slimmed->lost.contains(target.gpu.arch))
    coverage.slimmed_away = true;
  else
    coverage.gaps = file.outcomes(target);
  const auto findings = coverage_faults({{&file.subject(), &target, coverage}}, catalog);
  if (findings.empty()) return std::nullopt;

  Finding finding = findings[0];
  finding.severity = Severity::error;
  finding.message = !coverage.slimmed_away ? refusal_text(selection.error, selection, target)
                    : finding.rule == &rule::slimmed_for_workloads
                        ? "`cuvet slim --used` emptied its module, which the traces did not use"
                        : fmt::format("its file was slimmed for {}", to_string(slimmed->gpus));
  return finding;
}

std::optional<Finding> explain_compilation(const Trace& trace, const TracedProcess& process,
                                           const Catalog& catalog) {
  const auto target = process.target(process.work.empty() ? 0 : process.work[0].gpu, catalog);
  if (!target) return std::nullopt;
  // As cuFFT does, which compiles PTX by design.
  const auto picks_its_own_code = [&](const TracedModule& module) {
    return module.path.empty() || any_of(trace.files, [&](const TracedFile& file) {
             return file.path == module.path && file.used.empty();
           });
  };
  std::map<std::string, std::vector<const TracedModule*>> by_file;
  for (const TracedModule& module : process.modules)
    if (module.used && !picks_its_own_code(module) &&
        select_image(module.images, *target).needs_jit())
      by_file[module.path].push_back(&module);

  std::deque<RecalledFile> files;
  std::vector<Case> cases;
  for (const auto& [path, modules] : by_file) {
    const RecalledFile& file = files.emplace_back(trace, modules, catalog);
    cases.push_back(
        {&file.subject(), &*target, {.verdict = Verdict::jit, .compiled = file.outcomes(*target)}});
  }
  const auto group = note_group(cases, [](const Case&) { return true; });
  return group ? std::optional(needs_jit_note(*group, catalog)) : std::nullopt;
}

}  // namespace cuvet
