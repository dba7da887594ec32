#include "package/walk.h"

#include "base/lists.h"
#include "base/parallel.h"
#include "base/path.h"

namespace cuvet {
namespace {

constexpr std::string_view kernel_folders[] = {"/proc", "/sys", "/dev"};

// Returns the folders inside.
std::vector<std::string> walk_folder(const Input& input, const std::string& folder, Walk& found) {
  std::vector<std::string> inner;
  try {
    for (const FolderEntry& entry : input.tree->list(folder)) {
      std::string path = join_path(folder, entry.name);
      if (entry.kind == NodeKind::file) found.files.push_back({path, path});
      if (entry.kind == NodeKind::folder && !has(kernel_folders, path)) inner.push_back(path);
      if (entry.kind != NodeKind::link) continue;
      const auto target = input.tree->resolve(path);
      if (!target) continue;
      if (target->node.kind == NodeKind::file) found.files.push_back({path, target->path});
      if (target->node.kind == NodeKind::folder && !input.contains(target->path))
        found.unfollowed.push_back(path);
    }
  } catch (const Error& error) {
    found.unreadable.push_back({folder, error.what()});
  }
  return inner;
}

void walk_root(const Input& input, const Root& root, Walk& all) {
  std::vector<FoundFile> files;
  for (std::vector<std::string> level{root.path}; !level.empty();) {
    std::vector<Walk> found(level.size());
    std::vector<std::vector<std::string>> inner(level.size());
    parallel_for(level.size(),
                 [&](size_t i) { inner[i] = walk_folder(input, level[i], found[i]); });
    level.clear();
    for (size_t i = 0; i < found.size(); ++i) {
      std::move(found[i].files.begin(), found[i].files.end(), std::back_inserter(files));
      append(all.unreadable, found[i].unreadable);
      append(all.unfollowed, found[i].unfollowed);
      append(level, inner[i]);
    }
  }
  sort_by(files, &FoundFile::path);
  std::move(files.begin(), files.end(), std::back_inserter(all.files));
}

}  // namespace

Walk walk(const Input& input) {
  Walk all;
  for (const Root& root : input.roots) {
    if (root.is_folder)
      walk_root(input, root, all);
    else
      all.files.push_back({root.path, root.path});
  }
  return all;
}

}  // namespace cuvet
