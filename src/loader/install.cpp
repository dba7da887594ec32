#include "loader/install.h"

#include "base/lists.h"
#include "base/path.h"

namespace cuvet {
namespace {

// Programs inside Python packages are their tools and tests.
bool is_main_work(const Startup& startup) {
  const bool tool = startup.entry.kind == EntryPoint::Kind::program && !startup.entry.site.empty();
  return startup.entry.named || (startup.uses_cuda && !tool);
}

}  // namespace

Install::Install(const Inventory& inventory, const Variables& overrides, const Catalog& catalog)
    : system_(inventory, overrides, catalog.software()) {
  start_all(find_entry_points(system_));

  // In a folder with no GPU program or module, the libraries are what there is to judge.
  const auto has_gpu_work = [&](const Root& root) {
    return any_of(startups_, [&](const Startup& l) {
      return l.uses_cuda && is_within(l.entry.path, root.path);
    });
  };
  const auto idle = filtered(
      input().roots, [&](const Root& root) { return root.is_folder && !has_gpu_work(root); });
  const auto is_in_idle_folder = [&](const EntryPoint& entry) {
    return any_of(idle,
                  [&](const Root& root) { return is_within(entry.binary->names[0], root.path); });
  };
  if (!idle.empty()) start_all(filtered(library_entry_points(system_), is_in_idle_folder));

  if (startups_.empty()) {
    const bool has_starts =
        any_of(others_, [](const Startup& l) { return l.entry.kind != EntryPoint::Kind::library; });
    for (Startup& startup : std::exchange(others_, {}))
      (has_starts && startup.entry.kind == EntryPoint::Kind::library ? others_ : startups_)
          .push_back(std::move(startup));
  }
  for (Startup& startup : startups_) {
    bind_symbols(startup);
    if (!startup.entry.site.empty()) sites_.insert(startup.entry.site);
  }
  for (const std::string& site : sites_) append(packages_, packages_of(inventory.tree(), site));
}

void Install::start_all(const std::vector<EntryPoint>& entries) {
  // A program that fails to find its GPU library is GPU work too.
  std::set<std::string_view> gpu_libraries;
  for (const Binary* binary : system_.inventory().binaries())
    if (!binary->contents.fatbins.empty() || binary->contents.runtime)
      gpu_libraries.insert(library_stem(binary->path));
  const auto seeks_gpu_library = [&](const Unfound& unfound) {
    return gpu_libraries.contains(library_stem(unfound.name));
  };

  for (const EntryPoint& entry : entries) {
    Startup started = startup(system_, entry);
    started.uses_cuda |= any_of(started.steps[started.own_step].load.unfound, seeks_gpu_library);
    (is_main_work(started) ? startups_ : others_).push_back(std::move(started));
  }
}

bool Install::is_environment() const {
  const auto starts_work = [](const Startup& l) {
    return l.entry.kind != EntryPoint::Kind::library && !l.entry.named;
  };
  const bool whole = input().kind == Input::Kind::system || input().kind == Input::Kind::image;
  return (whole || !sites_.empty()) &&
         (whole ? !startups_.empty() : any_of(startups_, starts_work));
}

std::vector<std::string> Install::similar_libraries(const Startup& startup,
                                                    const Unfound& unfound) const {
  const std::string stem = std::string(library_stem(unfound.name)) + ".so";
  std::vector<std::string> paths;
  std::set<const Binary*> seen;
  const auto consider = [&](const std::string& path) {
    const Binary* binary = file_name(path).starts_with(stem) ? system_.probe(path) : nullptr;
    if (binary != nullptr && binary->contents.machine != 0 && seen.insert(binary).second)
      paths.push_back(binary->real_path);
  };
  for (const Binary* binary : system_.inventory().binaries())
    for (const std::string& name : binary->names) consider(name);
  for (const std::string& folder : startup.process.search_folders(unfound.asker)) {
    const std::vector<std::string>& names = system_.names_in(folder);
    for (auto name = std::lower_bound(names.begin(), names.end(), stem);
         name != names.end() && name->starts_with(stem); ++name)
      consider(join_path(folder, *name));
  }
  for (const auto& [soname, path] : system_.cache()) consider(path);
  return paths;
}

}  // namespace cuvet
