#include "commands/diff/pairing.h"

#include "base/library_name.h"
#include "base/lists.h"
#include "base/path.h"
#include "base/text.h"

namespace cuvet {
namespace {

// lib/python3.11 and lib/python3.12 are one folder.
std::string unversioned_folder(const Interface& library) {
  std::string folder(parent_path(library.name));
  std::erase_if(folder, is_digit);
  return folder;
}

// libfoo.a is no counterpart of libfoo.so.
std::string pairing_stem(const Interface& library) {
  return unversioned_name(library.name) + (library.name.ends_with(".a") ? ".a" : "");
}

std::string soname_or_name(const Interface& library) {
  return library.soname.empty() ? std::string(file_name(library.name)) : library.soname;
}

// A wheel holds libfoo.so.2 and libfoo.so.2.0.1 as copies, where a folder has links.
bool are_one_library(const std::vector<Library*>& libraries) {
  return libraries.size() == 1 || all_of(libraries, [&](const Library* library) {
           const std::string& soname = library->interface.soname;
           return !soname.empty() && soname == libraries[0]->interface.soname;
         });
}

bool hold_same_bytes(const File& one, const File& other) {
  Buffer buffers[2];
  constexpr uint64_t step = 256 * kib;
  for (uint64_t at = 0; at < one.size(); at += step)
    if (one.read_up_to(at, step, buffers[0]).view() !=
        other.read_up_to(at, step, buffers[1]).view())
      return false;
  return true;
}

using PairingKey = std::string (*)(const Interface&);

constexpr PairingKey pairing_keys[] = {
    [](const Interface& l) { return l.name; },
    [](const Interface& l) { return join_path(unversioned_folder(l), soname_or_name(l)); },
    [](const Interface& l) { return join_path(unversioned_folder(l), pairing_stem(l)); },
    soname_or_name,
    pairing_stem,
    [](const Interface& l) {
      return unversioned_name(soname_or_name(l)) + std::string(to_string(l.format));
    },
};

}  // namespace

std::vector<LibraryPair> pair_libraries(Release& before, Release& after) {
  if (before.libraries().size() == 1 && after.libraries().size() == 1)
    return {{before.libraries().data(), after.libraries().data()}};

  std::vector<LibraryPair> pairs;
  for (Library& library : before.libraries()) pairs.push_back({&library, nullptr});
  std::set<const Library*> taken;
  for (const PairingKey key_of : pairing_keys) {
    std::map<std::string, std::pair<std::vector<LibraryPair*>, std::vector<Library*>>> groups;
    for (LibraryPair& pair : pairs)
      if (pair.after == nullptr) groups[key_of(pair.before->interface)].first.push_back(&pair);
    for (Library& library : after.libraries())
      if (!taken.contains(&library)) groups[key_of(library.interface)].second.push_back(&library);
    for (const auto& [key, group] : groups) {
      const auto& [olds, news] = group;
      const auto old_libraries = map_to(olds, &LibraryPair::before);
      if (!are_one_library(old_libraries) || !are_one_library(news)) continue;
      for (size_t i = 0; i < std::min(olds.size(), news.size()); ++i)
        taken.insert(olds[i]->after = news[i]);
    }
  }
  for (Library& library : after.libraries())
    if (!taken.contains(&library)) pairs.push_back({nullptr, &library});
  return pairs;
}

bool are_identical(const Binary& one, const Binary& other) {
  if (one.size != other.size) return false;
  try {
    // uv and conda link their environments' files to one copy.
    const auto on_disk = [](const Binary& binary) -> std::optional<FileId> {
      const auto node = binary.tree->node(binary.real_path);
      if (!node || dynamic_cast<const DiskTree*>(binary.tree) == nullptr) return std::nullopt;
      return node->id;
    };
    const auto id = on_disk(one);
    return (id && id == on_disk(other)) || hold_same_bytes(one.open(), other.open());
  } catch (const Error&) {
    return false;  // The comparison meets the fault again, and knows whose it is.
  }
}

bool are_identical(const LibraryPair& pair) {
  const auto is_file = [](const Library* l) { return l && l->binary && !l->problem; };
  return is_file(pair.before) && is_file(pair.after) &&
         are_identical(*pair.before->binary, *pair.after->binary);
}

}  // namespace cuvet
