#include "package/tree.h"

#include <dirent.h>
#include <sys/stat.h>
#include <unistd.h>

#include <climits>

#include "base/lists.h"
#include "base/path.h"
#include "base/text.h"
#include "text/decoder.h"

namespace cuvet {
namespace {

constexpr int most_links = 40;  // As in Linux.

// Of all the links on one path. Linux would take 80,000, and an archive can ask for that each time.
constexpr size_t most_parts_of_links = 256;

NodeKind kind_of_mode(mode_t mode) {
  if (S_ISREG(mode)) return NodeKind::file;
  if (S_ISDIR(mode)) return NodeKind::folder;
  return S_ISLNK(mode) ? NodeKind::link : NodeKind::special;
}

}  // namespace

std::optional<Resolved> Tree::resolve(std::string_view path) const {
  std::vector<std::string> ahead;  // The next part is last.
  const auto push = [&](std::string_view more) {
    const auto parts = split(more, "/");
    ahead.insert(ahead.end(), parts.rbegin(), parts.rend());
    return parts.size();
  };
  push(path);

  std::string here = "/";
  std::optional<Node> found;
  size_t parts_of_links = 0;
  for (int links = 0; !ahead.empty();) {
    if (found && found->kind != NodeKind::folder) return std::nullopt;
    const std::string part = std::move(ahead.back());
    ahead.pop_back();
    if (part == ".") continue;
    std::string next = part == ".." ? std::string(parent_path(here)) : join_path(here, part);
    found = node(next);
    if (!found) return std::nullopt;
    if (found->kind != NodeKind::link) {
      here = std::move(next);
      continue;
    }
    if (++links > most_links) return std::nullopt;
    const std::string target = link_target(next);
    if (target.starts_with('/')) here = "/";
    if ((parts_of_links += push(target)) > most_parts_of_links) return std::nullopt;
    found.reset();
  }
  if (!found) found = node(here);
  return found ? std::optional(Resolved{here, *found}) : std::nullopt;
}

bool Tree::is_file(std::string_view path) const {
  const auto found = resolve(path);
  return found && found->node.kind == NodeKind::file;
}

bool Tree::is_folder(std::string_view path) const {
  const auto found = resolve(path);
  return found && found->node.kind == NodeKind::folder;
}

std::vector<std::string> Tree::names_in(std::string_view folder) const {
  const auto found = resolve(folder);
  if (!found || found->node.kind != NodeKind::folder) return {};
  try {
    return map_to(list(found->path), &FolderEntry::name);
  } catch (const Error&) {
    return {};
  }
}

std::vector<std::string> Tree::matching(std::string_view pattern) const {
  const std::string glob(file_name(pattern));
  if (!contains(glob, "*"))
    return resolve(pattern) ? std::vector{std::string(pattern)} : std::vector<std::string>();
  std::vector<std::string> paths;
  for (const std::string& name : names_in(parent_path(pattern)))
    if (glob_match(glob, name)) paths.push_back(join_path(parent_path(pattern), name));
  return paths;
}

std::optional<std::string> Tree::text_of(std::string_view path) const {
  const auto found = resolve(path);
  if (!found || found->node.kind != NodeKind::file) return std::nullopt;
  try {
    return read_text(open(found->path));
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::optional<Node> DiskTree::node(const std::string& path) const {
  struct stat status {};
  if (::lstat((root_ + path).c_str(), &status) != 0) return std::nullopt;
  return Node{kind_of_mode(status.st_mode),
              {status.st_dev, status.st_ino},
              static_cast<uint64_t>(status.st_size)};
}

std::string DiskTree::link_target(const std::string& path) const {
  char target[PATH_MAX];
  const ssize_t size = ::readlink((root_ + path).c_str(), target, sizeof target);
  return {target, static_cast<size_t>(std::max<ssize_t>(size, 0))};
}

std::vector<FolderEntry> DiskTree::list(const std::string& folder) const {
  const std::unique_ptr<DIR, int (*)(DIR*)> stream(::opendir((root_ + folder).c_str()), ::closedir);
  if (!stream) throw Error("{}", errno_text());
  std::vector<FolderEntry> entries;
  while (const dirent* entry = ::readdir(stream.get())) {
    const std::string_view name = entry->d_name;
    if (name == "." || name == "..") continue;
    NodeKind kind = kind_of_mode(DTTOIF(entry->d_type));
    if (entry->d_type == DT_UNKNOWN)
      kind = node(join_path(folder, name)).value_or(Node{NodeKind::special}).kind;
    entries.push_back({std::string(name), kind});
  }
  sort_by(entries, &FolderEntry::name);
  return entries;
}

}  // namespace cuvet
