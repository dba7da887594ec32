#include "commands/slim/workloads.h"

#include "base/lists.h"
#include "base/path.h"
#include "base/prose.h"
#include "binary/gpu/unpack.h"
#include "commands/slim/rules.h"
#include "coverage/selection.h"

namespace cuvet {

Workloads::Workloads(const std::vector<std::string>& paths, const Catalog& catalog) {
  for (const std::string& path : paths) add(path, read_trace(path), catalog);
}

void Workloads::add(const std::string& path, const Trace& trace, const Catalog& catalog) {
  if (!any_of(trace.processes, [](const TracedProcess& it) { return !it.gpus.empty(); }))
    throw Error("the trace {} shows no use of a GPU, so it cannot tell what to keep", path);
  for (const TracedProcess& process : trace.processes) {
    if (!process.problem.empty())
      throw Error("the trace {} is not whole, so it cannot tell what to keep: {}", path,
                  process.problem);
    for (uint32_t gpu = 0; gpu < process.gpus.size(); ++gpu)
      if (const auto target = process.target(gpu, catalog)) add_once(targets_, *target);
    for (const TracedKernel& kernel : process.kernels)
      if (!kernel.module) stray_kernels_.insert(kernel.name);
  }
  for (const TracedFile& file : trace.files) {
    used_[file.layout].insert(file.used.begin(), file.used.end());
    names_.emplace(file.soname.empty() ? file_name(file.path) : file.soname);
  }
  if (trace.ending.status() != 0) cut_short_.push_back(path);
}

std::vector<Finding> Workloads::doubts(const std::vector<Target>& wanted) const {
  std::vector<Finding> findings;
  if (!cut_short_.empty())
    findings.push_back({.rule = &rule::trace_does_not_fit,
                        .paths = cut_short_,
                        .message = "The traced command failed. What it had yet to use is dropped.",
                        .fix = "trace a run that succeeds"});
  std::vector<std::string> untraced;
  for (const Target& target : wanted)
    if (!any_of(targets_, [&](const Target& it) { return it.gpu.arch == target.gpu.arch; }))
      add_once(untraced, target.gpu.label());
  if (!untraced.empty())
    findings.push_back(
        {.rule = &rule::trace_does_not_fit,
         .message = fmt::format("No trace ran on {}, where libraries may choose other modules.",
                                listed(untraced)),
         .fix = "add a trace from each kind of GPU"});
  return findings;
}

bool Workloads::mapped(const Binary& binary) const {
  return used_.contains(module_layout(binary.contents));
}

bool Workloads::saw_another_build(const Binary& binary) const {
  return !mapped(binary) && (names_.contains(binary.contents.linkage.soname) ||
                             names_.contains(file_name(binary.path)));
}

bool Workloads::may_hold_stray_kernel(const Fatbin& fatbin, const File& file) const {
  if (stray_kernels_.empty()) return false;
  Unpacker unpacker;
  return any_of(targets_, [&](const Target& target) {
    const Image* image = select_image(fatbin.images, target).image;
    return image != nullptr &&
           (!image->readable() || any_of(unpacker.functions(file, *image), [&](const Function& it) {
             return stray_kernels_.contains(it.name);
           }));
  });
}

std::set<const Fatbin*> Workloads::unused(const Binary& binary, const File& file) const {
  const Format format = binary.contents.format;
  if ((format != Format::shared_library && format != Format::executable) ||
      saw_another_build(binary))
    return {};
  const std::set<uint32_t>* used = lookup(used_, module_layout(binary.contents));
  const std::vector<const Fatbin*> modules = registered_modules(binary.contents);
  std::set<const Fatbin*> unused;
  for (uint32_t i = 0; i < modules.size(); ++i)
    if (used == nullptr || (!used->contains(i) && !may_hold_stray_kernel(*modules[i], file)))
      unused.insert(modules[i]);
  return unused;
}

}  // namespace cuvet
