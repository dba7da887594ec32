#include "commands/frameworks/frameworks.h"

#include "base/error.h"
#include "base/lists.h"
#include "base/prose.h"
#include "base/text.h"
#include "text/json.h"

namespace cuvet {
namespace {

std::string framework_named(const std::string& typed, const Software& software) {
  std::vector<std::string> known;
  for (const FrameworkRelease& release : software.releases()) add_once(known, release.framework);
  const auto key = [](const std::string& name) { return replace_all(lower_case(name), " ", ""); };
  for (const std::string& name : known) {
    const auto is_its_package = [&](const Component& c) {
      return c.name == name && matches_any(c.packages, key(typed));
    };
    if (key(name) == key(typed) || any_of(software.components(), is_its_package)) return name;
  }
  throw Error("unknown framework '{}'; the known ones are {}", typed, listed(known));
}

}  // namespace

Report frameworks_report(const std::vector<std::string>& names, std::optional<int> cuda,
                         const Catalog& catalog) {
  const Software& software = catalog.software();
  const auto wanted =
      map_to(names, [&](const std::string& name) { return framework_named(name, software); });
  const auto releases = filtered(software.releases(), [&](const FrameworkRelease& release) {
    return (wanted.empty() || has(wanted, release.framework)) &&
           (!cuda || has(map_to(release.cuda, &Version::major), *cuda));
  });

  Table table{.columns = {{}, {"release"}, {"CUDA"}, {"cuDNN"}, {"oldest GPU"}}};
  std::string last;
  for (const FrameworkRelease& release : releases)
    table.rows.push_back(
        {{std::exchange(last, release.framework) == release.framework ? "" : release.framework,
          Tone::strong},
         release.versions,
         joined(release.cuda_names, ", "),
         fmt::format("{}", fmt::join(release.cudnn, ", ")),
         release.oldest_gpu ? to_string(*release.oldest_gpu) : ""});
  const auto release_json = [](const FrameworkRelease& release) {
    return Json{{"framework", release.framework},
                {"versions", release.versions},
                {"cuda", release.cuda_names},
                {"cudnn", release.cudnn},
                {"oldest_gpu", or_null(release.oldest_gpu)}};
  };
  return {
      .command = "frameworks",
      .blocks =
          {table,
           Paragraph{
               .text =
                   "These are the official builds. Others differ: `cuvet check` reads the files."}},
      .add_json = [=](Json& json) { json["releases"] = map_to(releases, release_json); }};
}

}  // namespace cuvet
