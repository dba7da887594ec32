#include "commands/diff/environment/holdings.h"

#include "base/lists.h"
#include "base/path.h"
#include "python/environment.h"

namespace cuvet {
namespace {

bool is_recorded(const InstalledPackage& package) {
  return package.installer != InstalledPackage::Installer::none;
}

// An unpacked wheel looks like a site with one package, and a checkout may have a .venv in it.
bool stands_for_input(const Environment& environment, const Input& input) {
  const SiteLayout& layout = environment.layout();
  const bool installed = input.is_whole_system() && !layout.prefix.empty();
  if (std::ranges::count_if(environment.packages(), is_recorded) < (installed ? 1 : 2))
    return false;
  return input.kind != Input::Kind::host || all_of(input.roots, [&](const Root& root) {
           return is_within(root.path, installed ? layout.prefix : layout.site);
         });
}

}  // namespace

std::optional<Holdings> Holdings::of(const Inventories& inventories) {
  if (inventories.size() != 1) return std::nullopt;
  const Inventory& inventory = *inventories[0];
  const Input& input = inventory.input();
  if (input.kind == Input::Kind::wheels) return std::nullopt;
  const std::deque<Environment> environments = find_environments(
      inventory, [&](const std::string& site) { return !input.contains(rooted_path(site)); });
  if (!any_of(environments, [&](const Environment& e) { return stands_for_input(e, input); }))
    return std::nullopt;

  Holdings holdings;
  holdings.inventories_ = inventories;
  for (const Environment& environment : environments) {
    for (const InstalledPackage& package : environment.packages()) {
      if (!is_recorded(package)) continue;
      HeldPackage& held = holdings.packages_[package.name];
      const std::string version =
          package.version + (package.conda_build.empty() ? "" : " " + package.conda_build);
      if (held.version != version) held.version += (held.version.empty() ? "" : ", ") + version;
      held.required |= any_of(environment.demands_on(package.name), &Demand::in_force);
    }
  }
  for (const Binary* binary : inventory.binaries()) {
    std::string owner = binary->real_path.substr(
        is_within(binary->real_path, input.roots[0].path) ? input.roots[0].path.size() : 0);
    for (const Environment& environment : environments)
      for (const std::string& path : binary->names)
        if (const InstalledPackage* package = environment.owner_of(path)) owner = package->name;
    if (HeldPackage* held = lookup(holdings.packages_, owner))
      held->has_gpu_code |= uses_gpu(*binary);
    holdings.owners_[binary] = std::move(owner);

    if (binary->contents.format != Format::shared_library && !binary->problem) continue;
    add_once(holdings.by_name_[binary->contents.linkage.soname], binary);
    for (const std::string& path : binary->names)
      add_once(holdings.by_name_[std::string(file_name(path))], binary);
  }
  return holdings;
}

const Binary* Holdings::library(const std::string& name, const std::string& owner) const {
  const std::vector<const Binary*>* all = lookup(by_name_, file_name(name));
  if (all == nullptr) return nullptr;
  const auto* own = first_where(*all, [&](const Binary* b) { return owner_of(*b) == owner; });
  return own != nullptr ? *own : all->front();
}

}  // namespace cuvet
