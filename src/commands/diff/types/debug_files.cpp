#include "commands/diff/types/debug_files.h"

#include <filesystem>

#include "base/path.h"
#include "base/text.h"

namespace cuvet {
namespace {

constexpr std::string_view system_debug_folder = "/usr/lib/debug";

std::optional<Elf> open_debug_candidate(const Tree& tree, const std::string& path) {
  const auto found = tree.resolve(path);
  if (!found || found->node.kind != NodeKind::file) return std::nullopt;
  try {
    return Elf(tree.open(found->path));
  } catch (const Error& error) {
    throw Error("{}: {}", path, error.what());
  }
}

}  // namespace

DebugFiles::DebugFiles(const Input& input, const std::vector<std::string>& folders) {
  const auto add = [&](const Tree* tree, const std::string& folder) {
    roots_.push_back({tree, folder});
    roots_.push_back({tree, folder + std::string(system_debug_folder)});
  };
  for (const std::string& folder : folders) add(&disk_, std::filesystem::absolute(folder));
  for (const Root& root : input.roots)
    if (root.is_folder) add(input.tree.get(), root.path);
  roots_.push_back({input.tree.get(), std::string(system_debug_folder)});
}

std::vector<DebugFiles::Place> DebugFiles::candidates(const Place& near, const std::string& name,
                                                      const std::string& build_id) const {
  const std::string folder(parent_path(near.path));
  std::vector<Place> places;
  if (build_id.size() > 2)
    for (const auto& [tree, root] : roots_)
      places.push_back({tree, fmt::format("{}/.build-id/{}/{}.debug", root, build_id.substr(0, 2),
                                          build_id.substr(2))});
  if (name.empty()) return places;
  places.push_back({near.tree, name.starts_with('/') ? name : join_path(folder, name)});
  places.push_back({near.tree, fmt::format("{}/.debug/{}", folder, name)});
  for (const auto& [tree, root] : roots_) {
    places.push_back({tree, join_path(root, file_name(name))});
    if (is_within(name, system_debug_folder))
      places.push_back({tree, root + name.substr(system_debug_folder.size())});
    else
      places.push_back({tree, fmt::format("{}{}/{}", root, folder, name)});
  }
  return places;
}

std::unique_ptr<DebugInfo> DebugFiles::with_shared_part(const Place& place, const Elf& elf) const {
  const DebugLinks links = read_debug_links(elf);
  if (links.shared_file.empty()) return std::make_unique<DebugInfo>(elf);
  for (const Place& other : candidates(place, links.shared_file, links.shared_build_id)) {
    const auto shared = open_debug_candidate(*other.tree, other.path);
    if (shared && read_debug_links(*shared).build_id == links.shared_build_id)
      return std::make_unique<DebugInfo>(elf, std::make_unique<DebugInfo>(*shared));
  }
  throw Error("part of it is in {}, which was not found", links.shared_file);
}

std::unique_ptr<DebugInfo> DebugFiles::open(const Binary& binary, const Elf& elf) const {
  const Place own{binary.tree, binary.real_path};
  if (has_debug_info(elf)) return with_shared_part(own, elf);

  const DebugLinks links = read_debug_links(elf);
  const std::string name =
      links.file.empty() ? fmt::format("{}.debug", file_name(own.path)) : links.file;
  std::string stale;
  for (const Place& place : candidates(own, name, links.build_id)) {
    const auto debug = open_debug_candidate(*place.tree, place.path);
    if (!debug || !has_debug_info(*debug)) continue;
    if (links.build_id.empty() ? debug_checksum(debug->file()) == links.checksum
                               : read_debug_links(*debug).build_id == links.build_id)
      return with_shared_part(place, *debug);
    stale = file_name(place.path);
  }
  if (!stale.empty()) throw Error("{} is from another build", stale);
  return nullptr;
}

bool is_debug_file(std::string_view path) {
  return path.ends_with(".debug") || path.ends_with(".dbg") || path.ends_with(".dwo") ||
         path.ends_with(".dwp") || contains(path, "/.dwz/");
}

}  // namespace cuvet
