#include <mutex>

#include "base/lists.h"
#include "base/parallel.h"
#include "base/text.h"
#include "binary/gpu/unpack.h"
#include "commands/kernels/kernels.h"
#include "coverage/selection.h"
#include "warp/ptx/compile.h"

namespace cuvet {
namespace {

// With targets, the images that would run. Without, every cubin, and PTX where there is none.
void choose_images(const Fatbin& fatbin, const KernelsOptions& options,
                   std::vector<ImageKernels>& chosen) {
  const bool has_cubin = any_of(
      fatbin.images, [](const Image& image) { return image.is_cubin() && image.readable(); });
  const auto selections = map_to(
      options.targets, [&](const Target& target) { return select_image(fatbin.images, target); });
  for (const Image& image : fatbin.images) {
    ImageKernels entry{&fatbin, &image};
    for (size_t i = 0; i < selections.size(); ++i)
      if (selections[i].runs(image)) entry.targets.push_back(&options.targets[i]);
    const bool wanted =
        options.targets.empty() ? image.is_cubin() || !has_cubin : !entry.targets.empty();
    if (wanted && image.readable()) chosen.push_back(std::move(entry));
  }
}

CubinResources resources_in(Bytes bytes, const Image& image, const KernelsOptions& options) {
  const auto is_wanted = [&](const std::string& name) {
    return options.patterns.empty() || matches_kernel(options.patterns, name);
  };
  CubinResources resources;
  if (image.is_cubin()) {
    resources = read_resources(Cubin(bytes));
    std::erase_if(resources.kernels, [&](const auto& kernel) { return !is_wanted(kernel.name); });
    return resources;
  }
  const PtxModule module(bytes);
  const auto entries = filtered(map_to(module.functions(), [](const auto& each) { return &each; }),
                                [&](const PtxFunction* function) {
                                  return function->is_kernel && is_wanted(function->declared.name);
                                });
  resources.kernels.resize(entries.size());
  parallel_for(entries.size(), [&](size_t i) {
    resources.kernels[i] = PtxKernel(module, *entries[i]).resources();
  });
  for (const PtxFunction& function : module.functions())
    if (options.deep && !function.is_kernel) parse_body(module, function);
  for (const PtxVariable& variable : module.variables())
    if (variable.space == PtxSpace::constant) resources.constant_data += variable.size;
  return resources;
}

// The PTX that a cubin was most likely built from: the nearest at or below it, else above.
const Image* ptx_beside(const ImageKernels& entry) {
  if (entry.image->is_ptx()) return entry.image;
  const Arch own = entry.image->arch;
  const auto distance = [&](const Image* image) {
    return std::tuple(image->arch.sm > own.sm, std::abs(image->arch.sm - own.sm),
                      image->arch != own);
  };
  const Image* nearest = nullptr;
  for (const Image& image : entry.fatbin->images)
    if (image.is_ptx() && image.readable() &&
        (nearest == nullptr || distance(&image) < distance(nearest)))
      nearest = &image;
  return nearest;
}

using AnalysesByName = std::map<std::string_view, KernelAnalysis*>;

void analyse_module(Bytes text, const AnalysesByName& wanted, const warp::ProfileOptions& options) {
  const PtxModule module(text);
  const std::vector<std::pair<std::string_view, KernelAnalysis*>> list(wanted.begin(),
                                                                       wanted.end());
  parallel_for(list.size(), [&](size_t i) {
    const auto [name, analysis] = list[i];
    const PtxFunction* entry = module.function(name);
    if (entry == nullptr) {
      analysis->problem = "the PTX beside the cubin does not define it";
      return;
    }
    const PtxKernel kernel(module, *entry);
    try {
      analysis->profile = profile_kernel(warp::compile(kernel), options);
    } catch (const Error& limit) {
      analysis->problem = limit.what();
    }
  });
}

// Runs `work` for each index. A damaged image stops nothing, and the first is the file's problem.
void for_each_image(FileKernels& file, size_t count,
                    const std::function<void(const File&, size_t)>& work) {
  if (count == 0) return;
  std::vector<std::optional<Problem>> problems(count);
  problems.push_back(problem_in([&] {
    const File opened = file.binary->open();
    parallel_for(count, [&](size_t i) { problems[i] = problem_in([&] { work(opened, i); }); });
  }));
  for (const std::optional<Problem>& problem : problems)
    if (!file.problem) file.problem = problem;
}

}  // namespace

bool matches_kernel(const std::vector<std::string>& patterns, const std::string& name) {
  const auto matches = [&](const std::string& form) {
    return any_of(patterns, [&](const auto& pattern) {
      return pattern == form || glob_match(pattern, form);
    });
  };
  if (matches(name)) return true;
  if (!name.starts_with("_Z")) return false;
  const std::string bare = short_name(name);
  return matches(bare) || matches(bare.substr(bare.rfind(':') + 1)) ||
         matches(kernel_label(name)) || matches(demangle(name));
}

FileKernels read_kernels(const Binary& binary, const KernelsOptions& options) {
  FileKernels file{&binary};
  for (const Fatbin& fatbin : binary.contents.fatbins)
    if (fatbin.role != Fatbin::Role::link_input) choose_images(fatbin, options, file.images);
  for_each_image(file, file.images.size(), [&](const File& opened, size_t i) {
    thread_local Unpacker unpacker;
    ImageKernels& entry = file.images[i];
    entry.resources = unpacker.with(opened, *entry.image, [&](Bytes bytes) {
      return resources_in(bytes, *entry.image, options);
    });
  });
  return file;
}

// A kernel is analysed once, however many cubins its PTX stands beside.
void analyse_kernels(FileKernels& file, const KernelsOptions& options) {
  std::map<const Image*, AnalysesByName> modules;
  for (ImageKernels& entry : file.images) {
    const Image* ptx = ptx_beside(entry);
    for (const KernelResources& kernel : entry.resources.kernels) {
      KernelAnalysis*& analysis = modules[ptx][kernel.name];
      if (analysis == nullptr)
        analysis = &file.analyses.emplace_back(KernelAnalysis{
            ptx,
            {},
            ptx != nullptr ? "its PTX could not be read" : "there is no PTX beside the cubin"});
      entry.analyses.push_back(analysis);
    }
  }
  modules.erase(nullptr);
  auto list = map_to(modules, [](const auto& module) { return &module; });
  sort_by(list, [](const auto* module) { return module->first->offset; });
  for_each_image(file, list.size(), [&](const File& opened, size_t i) {
    Unpacker().with(opened, *list[i]->first,
                    [&](Bytes text) { analyse_module(text, list[i]->second, options.profile); });
  });
}

}  // namespace cuvet
