#include "package/packages.h"

#include <set>

#include "base/lists.h"
#include "base/parallel.h"
#include "base/path.h"
#include "base/prose.h"
#include "base/text.h"
#include "binary/elf/ar.h"
#include "package/archive_reader.h"
#include "package/container_image.h"
#include "package/memory_tree.h"
#include "package/scratch.h"
#include "text/decoder.h"
#include "text/json.h"

namespace cuvet {
namespace {

enum class PackageKind { wheel, conda, debian, plain };

struct Package {
  std::string path;
  PackageKind kind = PackageKind::plain;
  std::string name;
  std::vector<std::string> requirements;
  Members contents;
};

bool is_debian_package(const File& file) {
  Buffer buffer;
  return file.read_up_to(0, 32, buffer).starts_with("!<arch>\ndebian-binary");
}

const Member* find_member(const Members& contents, const std::string& pattern) {
  const auto depth = [](std::string_view path) {
    return std::count(path.begin(), path.end(), '/');
  };
  return first_where(contents.members, [&](const Member& member) {
    return depth(member.path) == depth(pattern) && glob_match(pattern, member.path);
  });
}

void add_inner_archive(Members& all, const File& inner, std::string_view name, Budget& budget) {
  Members more = read_members(inner, budget);
  append(all.members, more.members);
  if (more.damage && !all.damage) all.damage = fmt::format("in {}, {}", name, *more.damage);
}

// Reads "Name: x" and a list of requirements from a wheel's METADATA or Debian's control file.
void read_fields(Package& package, const File& file, std::string_view name_key,
                 std::string_view list_key) {
  const std::string text = read_text(file);
  for (const std::string_view line :
       split(std::string_view(text).substr(0, text.find("\n\n")), "\n")) {
    const std::string lower = lower_case(line);
    std::string_view value = lower;
    if (consume(value, name_key)) package.name = normal_package_name(trim(value));
    if (!consume(value, list_key)) continue;
    // Debian lists several on a line; in a wheel, commas part the bounds of one.
    for (const std::string_view item :
         split(value, package.kind == PackageKind::debian ? ",|" : ""))
      package.requirements.push_back(normal_package_name(trim(item)));
  }
}

void read_conda_index(Package& package, const File& file) {
  const Json index = Json::parse(read_text(file));
  if (!index.is_object()) throw Malformed(0, "info/index.json is not a JSON object");
  if (index["name"].is_string()) package.name = normal_package_name(index["name"].text());
  for (const Json& requirement : index["depends"].items())
    if (requirement.is_string())
      package.requirements.push_back(normal_package_name(requirement.text()));
}

void read_debian_package(Package& package, const File& file, Budget& budget) {
  package.kind = PackageKind::debian;
  Members control;
  for (const ArMember& part : read_ar_members(file)) {
    const File contents = part.contents.member(0, part.contents.size(), {});
    if (part.name.starts_with("control.tar"))
      add_inner_archive(control, contents, part.name, budget);
    if (part.name.starts_with("data.tar"))
      add_inner_archive(package.contents, contents, part.name, budget);
  }
  if (package.contents.members.empty() && !package.contents.damage)
    throw Malformed(file.size(), "the package has no data.tar");
  if (!package.contents.damage) package.contents.damage = control.damage;
  if (const Member* fields = find_member(control, "/control"))
    read_fields(package, fields->contents, "package:", "depends:");
}

// pip writes a link as a file that holds the name of its target.
void spell_out_links(Members& contents) {
  Scratch scratch;
  for (Member& member : contents.members) {
    if (member.kind != NodeKind::link) continue;
    const uint64_t start = scratch.size();
    scratch.append(member.link);
    member = {.path = member.path, .contents = scratch.since(start)};
  }
}

void read_zip_or_tar(Package& package, const File& file, Budget& budget) {
  if (!is_zip(file) && !may_be_tar(file))
    throw Malformed(0, "it does not start as an archive does");
  package.contents = read_members(file, budget);
  if (find_member(package.contents, "/pkg-*.tar.zst") != nullptr) {
    const Members outer = std::exchange(package.contents, {.damage = package.contents.damage});
    for (const Member& part : outer.members)
      if (part.path.ends_with(".tar.zst"))
        add_inner_archive(package.contents, part.contents, file_name(part.path), budget);
  }
  if (const Member* index = find_member(package.contents, "/info/index.json")) {
    package.kind = PackageKind::conda;
    read_conda_index(package, index->contents);
  } else if (const Member* metadata = find_member(package.contents, "/*.dist-info/METADATA");
             is_zip(file) && (metadata != nullptr || package.path.ends_with(".whl"))) {
    package.kind = PackageKind::wheel;
    if (metadata != nullptr) read_fields(package, metadata->contents, "name:", "requires-dist:");
    spell_out_links(package.contents);
  }
}

Package read_package(const std::string& path) {
  Package package{path};
  try {
    const File file = File::open(path);
    Budget budget(file.size());
    (is_debian_package(file) ? read_debian_package : read_zip_or_tar)(package, file, budget);
  } catch (const Malformed& error) {
    package.contents.damage = error.what();
  } catch (const Error& error) {
    throw Error("{}: {}", path, error.what());
  }
  return package;
}

// Where pip would put a member of a wheel.
std::string installed_path(const std::string& path) {
  const std::vector<std::string_view> parts = split(path, "/");
  if (parts.size() < 3 || !parts[0].ends_with(".data")) return std::string(wheel_site) + path;
  const std::string rest = path.substr(parts[0].size() + parts[1].size() + 2);
  if (parts[1] == "purelib" || parts[1] == "platlib") return std::string(wheel_site) + rest;
  return parts[1] == "scripts" ? "/bin" + rest : rest;
}

Input install(const std::vector<const Package*>& packages) {
  const bool wheels = packages[0]->kind == PackageKind::wheel;
  const auto tree = std::make_shared<MemoryTree>();
  Input input{.kind = wheels ? Input::Kind::wheels : Input::Kind::package,
              .tree = tree,
              .roots = {{"/", "/", listed(map_to(packages, &Package::path), 3), true}},
              .packages = map_to(packages, &Package::name),
              .label_of = [tree](const std::string& path) { return tree->label_of(path); }};
  if (wheels) input.top = Input::Top::python_prefix;
  if (packages[0]->kind == PackageKind::conda) input.top = Input::Top::conda_prefix;
  std::set<std::string> seen(input.packages.begin(), input.packages.end());
  for (const Package* package : packages) {
    try {
      for (Member member : package->contents.members) {
        std::string label = member.path == "/" ? "" : package->path + "!" + member.path;
        if (wheels) member.path = installed_path(member.path);
        tree->add(member, std::move(label));
      }
    } catch (const Error& error) {
      input.damaged.push_back({package->path, error.what()});
    }
    if (package->contents.damage)
      input.damaged.push_back({package->path, *package->contents.damage});
    for (const std::string& name : package->requirements)
      if (seen.insert(name).second) input.requirements.push_back(name);
  }
  return input;
}

// `docker export` writes a whole file system.
bool has_c_library(const Tree& tree) {
  constexpr const char* loaders[] = {"/lib64/ld-linux-x86-64.so.2", "/lib/ld-linux-aarch64.so.1"};
  return tree.is_folder("/etc") &&
         any_of(loaders, [&](const char* path) { return tree.is_file(path); });
}

}  // namespace

bool has_package_name(std::string_view path) {
  const std::string name = lower_case(path);
  return name.ends_with(".whl") || name.ends_with(".conda") || name.ends_with(".deb");
}

bool is_archive(const std::string& path) {
  try {
    const File file = File::open(path);
    return is_zip(file) || may_be_tar(file) || is_debian_package(file) || has_package_name(path);
  } catch (const Error&) {
    return false;  // The scan will say why.
  }
}

std::vector<Input> open_archives(const std::vector<std::string>& paths) {
  std::vector<Package> packages(paths.size());
  parallel_for(paths.size(), [&](size_t i) { packages[i] = read_package(paths[i]); });

  std::vector<std::vector<const Package*>> sets;
  for (const Package& package : packages) {
    auto* set = first_where(sets, [&](const std::vector<const Package*>& others) {
      return package.kind != PackageKind::plain && others[0]->kind == package.kind &&
             !has(map_to(others, &Package::name), package.name);
    });
    (set != nullptr ? *set : sets.emplace_back()).push_back(&package);
  }

  std::vector<Input> inputs;
  for (const auto& set : sets) {
    Input input = install(set);
    const bool plain = set[0]->kind == PackageKind::plain;
    if (plain && has_c_library(*input.tree)) input.kind = Input::Kind::system;
    if (plain && input.damaged.empty() && is_image_layout(*input.tree))
      append(inputs, open_images(*input.tree, set[0]->path));
    else
      inputs.push_back(std::move(input));
  }
  return inputs;
}

std::string normal_package_name(std::string_view name) {
  std::string normal = lower_case(name.substr(0, name.find_first_of(" ([<>=!~;@:")));
  std::replace_if(
      normal.begin(), normal.end(), [](char c) { return c == '_' || c == '.'; }, '-');
  return normal;
}

}  // namespace cuvet
