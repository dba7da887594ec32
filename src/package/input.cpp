#include "package/input.h"

#include <sys/stat.h>

#include <filesystem>

#include "base/lists.h"
#include "base/path.h"

namespace cuvet {
namespace {

Root root_on_disk(const Tree& tree, const std::string& typed) {
  struct stat status {};
  if (::stat(typed.c_str(), &status) != 0) throw Error("{}: {}", typed, errno_text());
  if (!S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode))
    throw Error("{}: is not a regular file or a folder", typed);
  const std::string given = std::filesystem::absolute(typed);
  const auto found = tree.resolve(given);
  if (!found) throw Error("{}: has no path in the file system", typed);
  return {found->path, given, typed, S_ISDIR(status.st_mode)};
}

}  // namespace

std::string Input::show(const std::string& path) const {
  for (const Root& root : roots) {
    if (path == root.path) return root.shown_as;
    if (is_within(path, root.path))
      return join_path(root.shown_as, path.substr(join_path(root.path, "").size()));
  }
  return path;
}

bool Input::contains(const std::string& path) const {
  return any_of(roots, [&](const Root& root) { return is_within(path, root.path); });
}

std::vector<Input> open_inputs(const std::vector<std::string>& paths) {
  Input host{.tree = std::make_shared<DiskTree>()};
  for (const std::string& path : paths) host.roots.push_back(root_on_disk(*host.tree, path));
  return {host};
}

}  // namespace cuvet
