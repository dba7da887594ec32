#include "host/node.h"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include <filesystem>
#include "base/file.h"
#include "base/lists.h"
#include "base/path.h"
#include "base/text.h"
#include "text/decoder.h"
#include "text/key_lists.h"

namespace cuvet {
namespace {

constexpr int node_version = 1;
constexpr std::string_view node_kind = "cuvet-node";
constexpr size_t largest_node_file = 64 * kib;

// Written last, on a line of its own, so that nodes can be compared without parsing it.
constexpr std::string_view identity_start = ",\n  \"identity\": {";

SavedGpus parse_saved_gpus(const Json& json) {
  const auto text = [&](const char* key) { return key_lists::field<std::string>(json, key); };
  const int count = key_lists::field<int>(json, "count");
  key_lists::expect(count >= 1 && count <= 1024, "count", "from 1 to 1,024");
  return {text("name"), key_lists::field<std::optional<Arch>>(json, "arch"), text("pci_id"),
          text("firmware"), count};
}

SavedNode parse_node(std::string_view raw) {
  using key_lists::field;
  const Json json = key_lists::parse_saved(raw, "doctor", node_kind, node_version);
  return {field<std::string>(json, "distribution"),
          field<std::string>(json, "kernel"),
          field<std::string>(json, "driver"),
          field<std::string>(json, "module"),
          map_to(key_lists::rows(json, "gpus"), parse_saved_gpus),
          field<std::vector<std::string>>(json, "errors"),
          field<std::vector<std::string>>(json, "warnings")};
}

// The text without a whole identity as we write it: one line, and then the closing brace.
std::string_view without_identity(std::string_view raw) {
  const size_t start = raw.find(identity_start);
  if (start == raw.npos || !raw.ends_with("]}\n}\n")) return raw;
  return raw.find('\n', start + 2) == raw.size() - 3 ? raw.substr(0, start) : raw;
}

// A fleet has thousands of files and a handful of different ones, so each text is parsed once.
class FleetReader {
 public:
  void add_path(const std::string& path) {
    const std::unique_ptr<DIR, int (*)(DIR*)> folder(::opendir(path.c_str()), ::closedir);
    if (!folder && errno != ENOTDIR) throw Error("cannot read {}: {}", path, errno_text());
    if (!folder) return add_file(AT_FDCWD, "", path);
    while (const dirent* entry = ::readdir(folder.get())) {
      const std::string name = entry->d_name;
      if (name[0] != '.' && lower_case(name).ends_with(".json"))
        add_file(::dirfd(folder.get()), path, name);
    }
  }

  Fleet finish() && {
    for (auto& [node, names] : groups_) {
      std::sort(names.begin(), names.end());
      fleet_.groups.push_back({node, std::move(names)});
    }
    sort_by(fleet_.groups, [](const NodeGroup& g) { return -std::ssize(g.names); });
    sort_by(fleet_.unread, &UnreadNode::path);
    return std::move(fleet_);
  }

 private:
  void add_file(int folder, const std::string& folder_path, const std::string& name) {
    try {
      const Descriptor file(::openat(folder, name.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
      const ssize_t size = file ? ::read(file.get(), buffer_.data(), buffer_.size()) : -1;
      if (size < 0) throw Error("{}", errno_text());
      if (size == 0) throw Error("it is empty, or not a regular file");
      if (static_cast<size_t>(size) > largest_node_file) throw Error("it is larger than 64 KiB");
      const std::string_view raw(buffer_.data(), size);
      const std::string_view key = without_identity(raw);
      auto known = by_text_.find(key);
      if (known == by_text_.end()) known = by_text_.emplace(key, &groups_[parse_node(raw)]).first;
      const std::string_view base = file_name(name);
      known->second->emplace_back(base.substr(0, base.rfind('.')));
    } catch (const Error& error) {
      fleet_.unread.push_back({join_path(folder_path, name), error.what()});
    }
  }

  std::string buffer_ = std::string(largest_node_file + 1, '\0');
  std::map<SavedNode, std::vector<std::string>> groups_;
  std::map<std::string, std::vector<std::string>*, std::less<>> by_text_;
  Fleet fleet_;
};

}  // namespace

bool SavedGpus::operator<(const SavedGpus& other) const {
  const auto key = [](const SavedGpus& g) {
    return std::tuple(g.name, g.arch.value_or(Arch{}).sm, g.pci_id, g.firmware, g.count);
  };
  return key(*this) < key(other);
}

bool SavedNode::operator<(const SavedNode& other) const {
  const auto key = [](const SavedNode& n) {
    return std::tie(n.distribution, n.kernel, n.driver, n.module, n.gpus, n.errors, n.warnings);
  };
  return key(*this) < key(other);
}

Json node_json(const SavedNode& node) {
  const auto gpus_json = [](const SavedGpus& gpus) {
    return Json{{"name", gpus.name},
                {"arch", or_null(gpus.arch)},
                {"pci_id", gpus.pci_id},
                {"firmware", gpus.firmware},
                {"count", gpus.count}};
  };
  return {{"distribution", node.distribution},
          {"kernel", node.kernel},
          {"driver", node.driver},
          {"module", node.module},
          {"gpus", map_to(node.gpus, gpus_json)},
          {"errors", node.errors},
          {"warnings", node.warnings}};
}

std::string node_text(const SavedNode& node, const std::optional<NodeIdentity>& identity) {
  Json file{{"kind", node_kind}, {"version", node_version}};
  file.update(node_json(node));
  std::string text = json_text(file);
  if (!identity) return text;
  const auto gpu_json = [](const GpuIdentity& gpu) {
    return Json{{"address", gpu.address}, {"serial", gpu.serial}, {"uuid", gpu.uuid}};
  };
  const Json json{{"host", identity->host}, {"gpus", map_to(identity->gpus, gpu_json)}};
  const std::string line = json_line(json);
  return text.insert(text.rfind("\n}"), std::string(identity_start) + line.substr(1));
}

bool is_node_file(const std::string& path) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) return false;
  try {
    Buffer buffer;
    const std::string head = decode_text(File::open(path).read_up_to(0, 8 * kib, buffer).view());
    return contains(head, "\"kind\"") && contains(head, fmt::format("\"{}\"", node_kind));
  } catch (const Malformed& shrank) {
    throw Error("{}: {}", path, shrank.what());
  } catch (const Error&) {
    return false;
  }
}

size_t Fleet::size() const {
  size_t count = 0;
  for (const NodeGroup& group : groups) count += group.names.size();
  return count;
}

Fleet read_fleet(const std::vector<std::string>& paths) {
  FleetReader reader;
  for (const std::string& path : paths) reader.add_path(path);
  Fleet fleet = std::move(reader).finish();
  if (!fleet.groups.empty()) return fleet;
  if (fleet.unread.empty())
    throw Error("{} holds no nodes: those are *.json files from `cuvet doctor --save`",
                paths.at(0));
  throw Error("cannot read the node {}: {}", fleet.unread[0].path, fleet.unread[0].cause);
}

}  // namespace cuvet
