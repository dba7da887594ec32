#include "rules/packages/acceptance.h"

#include "base/error.h"
#include "base/lists.h"
#include "base/text.h"

namespace cuvet {

bool AcceptedModule::covers(const std::string& path, const Target& target) const {
  const std::string rooted = "/" + path;
  return (gpus.empty() || gpus.contains(target.gpu.arch)) &&
         (glob_match("*/" + module, rooted) ||
          glob_match("*/" + replace_all(module, ".", "/") + ".*so", rooted));
}

std::vector<AcceptedModule> read_accepted_modules(const TomlRow& settings, const Catalog& catalog) {
  return map_to(settings.list<TomlRow>("accept"), [&](const TomlRow& row) {
    row.allow_only({"module", "gpu", "reason"});
    AcceptedModule accepted{.module = row.need<std::string>("module"),
                            .reason = row.need<std::string>("reason")};
    if (trim(accepted.reason).empty())
      row.fail("reason", "is empty; say why the module is not needed");
    const auto names = row.list<std::string>("gpu");
    try {
      for (const Gpu& gpu : find_gpus(catalog, names)) accepted.gpus.insert(gpu.arch);
    } catch (const Error& error) {
      row.fail("gpu", fmt::format("is invalid: {}", error.what()));
    }
    return accepted;
  });
}

}  // namespace cuvet
