#include "host/node_targets.h"

#include "base/error.h"
#include "base/lists.h"

namespace cuvet {
namespace {

std::vector<Target> targets_of_node(const SavedNode& node, const Catalog& catalog,
                                    std::vector<Driver> drivers, JitSettings jit) {
  if (node.gpus.empty()) throw Error("it shows no NVIDIA GPU");
  if (drivers.empty() && node.driver.empty()) throw Error("no driver was running on it");
  if (drivers.empty()) drivers.push_back(find_driver(catalog, node.driver));
  const auto known = [&](const SavedGpus& gpus) {
    if (!gpus.arch) throw Error("the architecture of its GPU 10de:{} is not known", gpus.pci_id);
    return gpu_of(catalog, gpus.name.empty() ? to_string(*gpus.arch) : gpus.name, *gpus.arch);
  };
  return make_targets(catalog, map_to(node.gpus, known), drivers, jit);
}

}  // namespace

std::vector<Target> node_targets(const Fleet& fleet, const Catalog& catalog,
                                 const std::vector<Driver>& drivers, JitSettings jit) {
  std::vector<Target> targets;
  std::map<std::string, TargetNodes> nodes;  // By the label of their target.
  std::vector<UnjudgedNode> left_out;
  for (const UnreadNode& file : fleet.unread) left_out.push_back({file.path, file.cause});
  for (const NodeGroup& group : fleet.groups) {
    try {
      for (const Target& target : targets_of_node(group.node, catalog, drivers, jit)) {
        if (!nodes.contains(target.label())) targets.push_back(target);
        append(nodes[target.label()].names, group.names);
      }
    } catch (const Error& error) {
      for (const std::string& name : group.names) left_out.push_back({name, error.what()});
    }
  }
  if (targets.empty())
    throw Error("the node {} gives no target: {}", left_out.back().name, left_out.back().reason);
  nodes[targets[0].label()].left_out = std::move(left_out);
  for (Target& target : targets)
    target.nodes = std::make_shared<const TargetNodes>(std::move(nodes[target.label()]));
  return targets;
}

}  // namespace cuvet
