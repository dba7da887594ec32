#include "commands/pin/library_sets.h"

#include <set>

#include "base/lists.h"
#include "base/path.h"
#include "base/soname.h"
#include "base/text.h"
#include "binary/elf/host_binary.h"
#include "package/tree.h"

namespace cuvet {
namespace {

class SetFinder {
 public:
  explicit SetFinder(const Catalog& catalog) : catalog_(catalog) {}

  void look_in(const std::string& place, bool below) {
    for (const char* inner :
         {"", "lib64", "lib", "targets/x86_64-linux/lib", "targets/sbsa-linux/lib"})
      add(place, {join_path(place, inner)});
    add_wheels(place);
    for (const std::string& python : tree_.matching(join_path(place, "lib/python3*")))
      add_wheels(python + "/site-packages");
    if (below)
      for (const std::string& child : tree_.matching(join_path(place, "*"))) look_in(child, false);
  }

  std::vector<LibrarySet> sets;

 private:
  // CUDA 13's wheels share nvidia/cu13, and can be installed beside those of CUDA 12.
  void add_wheels(const std::string& site) {
    std::vector<std::string> folders = map_to(tree_.matching(join_path(site, "nvidia/*")),
                                              [](const auto& p) { return p + "/lib"; });
    sort_by(folders,
            [](const std::string& folder) { return !glob_match("*/cu[0-9][0-9]/lib", folder); });
    folders.push_back(join_path(site, "tensorrt_libs"));
    add(join_path(site, "nvidia"), folders);
  }

  void add(const std::string& name, const std::vector<std::string>& folders) {
    LibrarySet set{rooted_path(name)};
    for (const std::string& folder : folders) {
      const auto real = tree_.resolve(folder);
      if (!real || file_name(real->path) == "stubs" || seen_.contains(real->path)) continue;
      const auto libraries = filtered(tree_.names_in(folder), [&](const std::string& file) {
        return is_library_name(file) && is_cuda_library(catalog_, file);
      });
      if (libraries.empty()) continue;
      seen_.insert(real->path);
      set.folders.push_back(real->path);
      for (const std::string& library : libraries) {
        // NVRTC's builtins show the minor version, where the runtime's name does not.
        const auto builtins =
            library.starts_with("libnvrtc-builtins.so.") ? soname_version(library) : std::nullopt;
        set.cuda = std::max({set.cuda, runtime_version_of_soname(library).value_or(Version{}),
                             builtins.value_or(Version{})});
      }
    }
    set.cuda.patch = 0;
    if (!set.folders.empty()) sets.push_back(std::move(set));
  }

  const Catalog& catalog_;
  DiskTree tree_;
  std::set<std::string> seen_;
};

}  // namespace

bool is_cuda_library(const Catalog& catalog, std::string_view name) {
  const Component* component = catalog.component_of(name);
  return component != nullptr && !component->framework;
}

std::vector<LibrarySet> find_library_sets(const std::vector<std::string>& places,
                                          const Catalog& catalog) {
  SetFinder finder(catalog);
  for (const std::string& place : places) finder.look_in(place, true);
  return std::move(finder.sets);
}

std::vector<std::string> usual_places() {
  const DiskTree tree;
  std::vector<std::string> places;
  for (const char* name : {"VIRTUAL_ENV", "CONDA_PREFIX", "CUDA_HOME", "CUDA_PATH"})
    if (const char* value = std::getenv(name); value != nullptr && *value == '/')
      places.emplace_back(value);
  for (const char* pattern :
       {"/usr/local/cuda-*", "/usr/local/cuda", "/opt/cuda*", "/usr/local/TensorRT*"})
    append(places, tree.matching(pattern));
  return places;
}

}  // namespace cuvet
