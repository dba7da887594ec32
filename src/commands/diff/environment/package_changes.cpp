#include "commands/diff/environment/package_changes.h"

#include "base/lists.h"
#include "base/text.h"

namespace cuvet {
namespace {

// "nvidia-cublas" for nvidia-cublas-cu12, and "cupy" for cupy-cuda13x.
std::string_view without_cuda_suffix(std::string_view name) {
  const size_t dash = name.rfind('-');
  std::string_view last = name.substr(dash + 1);
  const bool names_cuda = consume(last, "cuda") || consume(last, "cu");
  return names_cuda && !last.empty() && is_digit(last[0]) ? name.substr(0, dash) : name;
}

}  // namespace

std::vector<PackageChange> compare_packages(const Holdings& before, const Holdings& after) {
  std::vector<PackageChange> changes;
  std::map<std::string_view, size_t> places;
  std::map<std::string_view, size_t> added;
  for (const auto& [name, package] : after.packages()) {
    places[name] = changes.size();
    if (!before.packages().contains(name)) added[without_cuda_suffix(name)] = changes.size();
    changes.push_back({name, name, {}, package.version, package.has_gpu_code, package.required});
  }
  for (const auto& [name, package] : before.packages()) {
    const size_t* place = lookup(places, name);
    if (place == nullptr) place = lookup(added, without_cuda_suffix(name));
    PackageChange& change = place != nullptr && !changes[*place].old_version
                                ? changes[*place]
                                : changes.emplace_back(PackageChange{name});
    change.old_name = name;
    change.old_version = package.version;
    change.has_gpu_code |= package.has_gpu_code;
    change.required |= package.required;
  }
  sort_by(changes, [](const PackageChange& c) { return std::tie(c.required, c.name); });
  return changes;
}

}  // namespace cuvet
