#include "rules/loader/release_advice.h"

#include "base/lists.h"
#include "base/path.h"
#include "base/prose.h"
#include "base/soname.h"
#include "platform/build_plan.h"

namespace cuvet {

std::string release_for_library(const Software& software, const Startup& startup,
                                std::string_view soname) {
  std::string advice = fmt::format("use a build for {}", soname);
  const std::string_view stem = library_stem(soname);
  const auto version = soname_version(soname);
  const Component* framework = nullptr;
  for (const Object& object : startup.process.objects())
    if (const Component* component = software.component_of(object.name());
        component != nullptr && component->framework)
      framework = component;
  // Of the CUDA libraries, only these are numbered as the toolkit is.
  const bool by_cuda = stem == "libcudart" || stem.starts_with("libcublas");
  if (framework == nullptr || !version || (!by_cuda && stem != "libcudnn")) return advice;

  std::vector<std::string> versions;
  for (const FrameworkRelease& release : software.releases())
    if (release.framework == framework->name &&
        has(by_cuda ? map_to(release.cuda, &Version::major) : release.cudnn, version->major))
      add_once(versions, release.versions);
  return versions.empty()
             ? advice
             : fmt::format("{}, such as {} {}", advice, framework->name, versions.back());
}

std::string release_for_gpus(const Catalog& catalog, const Component& framework,
                             const std::vector<Gpu>& gpus, std::optional<Version> newest_toolkit) {
  BuildPlan own_targets;
  for (const Gpu& gpu : gpus) own_targets.cubins.insert(gpu.arch);
  const ToolkitRange toolkits = toolkits_for(catalog, own_targets);
  std::string newest;
  for (const FrameworkRelease& release : catalog.software().releases()) {
    if (release.framework != framework.name || release.oldest_gpu > *own_targets.cubins.begin())
      continue;
    for (const Version& cuda : release.cuda)
      if (toolkits.holds(cuda) && cuda <= newest_toolkit.value_or(cuda))
        newest = fmt::format("{} {} for CUDA {}", framework.name, release.versions,
                             release.cuda_names[&cuda - release.cuda.data()]);
  }
  return newest;
}

}  // namespace cuvet
