// A machine as `doctor --save` records it, and folders of them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/arch.h"
#include "report/report.h"

namespace cuvet {

// The GPUs of one kind in a machine.
struct SavedGpus {
  std::string name;
  std::optional<Arch> arch;
  std::string pci_id;
  std::string firmware;
  int count = 1;

  bool operator<(const SavedGpus& other) const;
};

// Nothing here tells one machine from another that is set up in the same way.
struct SavedNode {
  std::string distribution;
  std::string kernel;
  std::string driver;  // Empty if none is running.
  std::string module;  // "open", "proprietary" or empty.
  std::vector<SavedGpus> gpus;
  std::vector<std::string> errors;  // Rule ids.
  std::vector<std::string> warnings;

  bool operator<(const SavedNode& other) const;
};

struct GpuIdentity {
  std::string address;
  std::string serial;
  std::string uuid;
};

// Saved only on request.
struct NodeIdentity {
  std::string host;
  std::vector<GpuIdentity> gpus;
};

// The keys of a node's file that describe the machine.
Json node_json(const SavedNode& node);

std::string node_text(const SavedNode& node, const std::optional<NodeIdentity>& identity);

// Whether a file starts as a saved node does. It leaves a pipe alone.
bool is_node_file(const std::string& path);

struct NodeGroup {
  SavedNode node;
  std::vector<std::string> names;  // Of the files, without ".json".
};

struct UnreadNode {
  std::string path;
  std::string cause;
};

struct Fleet {
  std::vector<NodeGroup> groups;  // Identical nodes together; the largest group first.
  std::vector<UnreadNode> unread;

  size_t size() const;
};

// Reads files, and the *.json files of folders. It is an Error if no node can be read.
Fleet read_fleet(const std::vector<std::string>& paths);

}  // namespace cuvet
