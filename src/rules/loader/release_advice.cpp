#include "rules/loader/release_advice.h"

#include "base/lists.h"
#include "base/path.h"
#include "base/prose.h"
#include "base/soname.h"
#include "base/text.h"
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

Version newest_toolkit_on(const Catalog& catalog, const Driver& driver) {
  Version newest = driver.cuda;
  for (const Toolkit& toolkit : catalog.toolkits())
    if (driver.starts(catalog, toolkit.cuda)) newest = toolkit.cuda;
  return newest;
}

Version FrameworkBuild::last_release() const {
  Version last;
  for (const std::string_view word : split(release->versions, " "))
    last = Version::parse(word).value_or(last);
  return last;
}

std::optional<FrameworkBuild> build_for(const Catalog& catalog, const Component& framework,
                                        const std::vector<Gpu>& gpus,
                                        std::optional<Version> newest_toolkit,
                                        std::optional<Version> of_release) {
  BuildPlan own_targets;
  for (const Gpu& gpu : gpus) own_targets.cubins.insert(gpu.arch);
  const ToolkitRange toolkits = toolkits_for(catalog, own_targets);
  if (of_release) of_release->patch = 0;
  std::optional<FrameworkBuild> newest;
  for (const FrameworkRelease& release : catalog.software().releases()) {
    if (release.framework != framework.name || release.oldest_gpu > *own_targets.cubins.begin())
      continue;
    for (size_t i = 0; i < release.cuda.size(); ++i) {
      const FrameworkBuild build{&release, release.cuda[i], release.cuda_names[i]};
      const bool is_meant = !of_release || (Version::parse_prefix(release.versions) <= of_release &&
                                            of_release <= build.last_release());
      if (is_meant && toolkits.holds(build.cuda) &&
          build.cuda <= newest_toolkit.value_or(build.cuda))
        newest = build;
    }
  }
  return newest;
}

std::string release_for_gpus(const Catalog& catalog, const Component& framework,
                             const std::vector<Gpu>& gpus, std::optional<Version> newest_toolkit) {
  const auto build = build_for(catalog, framework, gpus, newest_toolkit);
  return build ? fmt::format("{} {} for CUDA {}", framework.name, build->release->versions,
                             build->cuda_name)
               : "";
}

}  // namespace cuvet
