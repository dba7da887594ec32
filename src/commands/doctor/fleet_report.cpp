#include "base/error.h"
#include "base/lists.h"
#include "base/prose.h"
#include "commands/doctor/doctor.h"
#include "commands/doctor/rules.h"
#include "host/rules.h"
#include "rules/input/rules.h"
#include "text/json.h"

namespace cuvet {
namespace {

constexpr size_t most_groups_shown = 20;

std::string gpu_summary(const SavedNode& node) {
  std::map<std::string, int> counts;
  for (const SavedGpus& gpus : node.gpus)
    counts[gpus.name.empty() ? "10de:" + gpus.pci_id : gpus.name] += gpus.count;
  return joined(
      map_to(counts,
             [](const auto& entry) { return fmt::format("{} x {}", entry.second, entry.first); }),
      ", ");
}

std::string gpu_models(const SavedNode& node) {
  std::vector<std::string> names;
  for (const SavedGpus& gpus : node.gpus) add_once(names, gpus.name + gpus.pci_id);
  return joined(names, ",");
}

std::string firmware_summary(const SavedNode& node) {
  std::vector<std::string> versions;
  for (const SavedGpus& gpus : node.gpus)
    if (!gpus.firmware.empty()) add_once(versions, gpus.firmware);
  return joined(versions, ", ");
}

struct Trait {
  const char* title;
  std::function<std::string(const SavedNode&)> of;
};

const Trait node_traits[] = {{"GPUs", gpu_summary},
                             {"driver", &SavedNode::driver},
                             {"module", &SavedNode::module},
                             {"kernel", &SavedNode::kernel},
                             {"system", &SavedNode::distribution},
                             {"VBIOS", firmware_summary}};

std::string or_none(const std::string& value) { return value.empty() ? "none" : value; }

// A fleet may have several kinds of machine, so a node is compared only with those of its GPU
// model. It is odd where it differs from what more than half of them have.
void add_odd_nodes(const std::vector<const NodeGroup*>& peers, std::vector<Finding>& findings) {
  size_t total = 0;
  for (const NodeGroup* group : peers) total += group->names.size();
  std::map<std::vector<std::string>, std::vector<std::string>> names_by_differences;
  std::vector<std::vector<std::string>> differences(peers.size());
  for (const Trait& trait : node_traits) {
    std::map<std::string, size_t> counts;
    for (const NodeGroup* group : peers) counts[trait.of(group->node)] += group->names.size();
    const auto* usual =
        first_where(counts, [&](const auto& entry) { return entry.second * 2 > total; });
    for (size_t i = 0; usual != nullptr && i < peers.size(); ++i) {
      // What could not be read is no difference, but a missing driver is.
      const std::string own = trait.of(peers[i]->node);
      if (own != usual->first &&
          ((!own.empty() && !usual->first.empty()) || trait.title == std::string_view("driver")))
        differences[i].push_back(fmt::format("{}: {}, where {} of {} have {}", trait.title,
                                             or_none(own), with_commas(usual->second),
                                             with_commas(total), or_none(usual->first)));
    }
  }
  for (size_t i = 0; i < peers.size(); ++i)
    if (!differences[i].empty()) append(names_by_differences[differences[i]], peers[i]->names);
  for (const auto& [evidence, names] : names_by_differences)
    findings.push_back(
        {.rule = &rule::odd_node,
         .paths = names,
         .message = fmt::format("{} from the others with that GPU.",
                                counted(names.size(), "node differs", "nodes differ")),
         .evidence = evidence,
         .fix = "bring them into line, unless that is meant"});
}

void add_saved_faults(const Fleet& fleet, Rulebook rules, std::vector<Finding>& findings) {
  std::map<std::pair<std::string, Severity>, std::vector<std::string>> names_by_fault;
  for (const NodeGroup& group : fleet.groups) {
    for (const std::string& id : group.node.errors)
      append(names_by_fault[{id, Severity::error}], group.names);
    for (const std::string& id : group.node.warnings)
      append(names_by_fault[{id, Severity::warning}], group.names);
  }
  for (const auto& [fault, names] : names_by_fault) {
    Finding finding{&rule::cause_unknown,
                    fault.second,
                    names,
                    {},
                    fmt::format("A newer cuvet found '{}'.", fault.first)};
    try {
      finding.rule = &find_rule(rules, fault.first);
      finding.message = finding.rule->summary;
    } catch (const Error&) {
    }
    finding.message += fmt::format(" Saved on {}.", counted(names.size(), "node"));
    finding.fix = "run `cuvet doctor` on one of them, for the evidence and the commands";
    findings.push_back(std::move(finding));
  }
}

std::vector<Finding> fleet_findings(const Fleet& fleet, Rulebook rules) {
  std::vector<Finding> findings;
  add_saved_faults(fleet, rules, findings);
  std::map<std::string, std::vector<const NodeGroup*>> by_model;
  for (const NodeGroup& group : fleet.groups) by_model[gpu_models(group.node)].push_back(&group);
  for (const auto& [models, peers] : by_model) {
    if (!models.empty() || by_model.size() == 1) {
      add_odd_nodes(peers, findings);
      continue;
    }
    Finding& finding = findings.emplace_back(
        Finding{.rule = &rule::odd_node,
                .message = "These show no NVIDIA GPU, and other nodes do.",
                .fix = "if they should have one, check that it is seated and powered"});
    for (const NodeGroup* group : peers) append(finding.paths, group->names);
  }
  for (const UnreadNode& file : fleet.unread)
    findings.push_back({.rule = &rule::unreadable_file,
                        .paths = {file.path},
                        .message = fmt::format("This node is left out: {}.", file.cause),
                        .fix = "save it again"});
  return findings;
}

Table group_table(const Fleet& fleet) {
  Table table{.columns = {{"nodes", true}}};
  const auto shown = filtered(node_traits, [&](const Trait& trait) {
    return any_of(fleet.groups,
                  [&](const NodeGroup& group) { return !trait.of(group.node).empty(); });
  });
  for (const Trait& trait : shown) table.columns.push_back({trait.title});
  table.columns.push_back({"state"});
  for (const NodeGroup& group :
       std::span(fleet.groups).first(std::min(fleet.groups.size(), most_groups_shown))) {
    const SavedNode& node = group.node;
    std::vector<Cell>& row = table.rows.emplace_back(1, with_commas(group.names.size()));
    for (const Trait& trait : shown)
      row.emplace_back(trait.of(node).empty() ? "-" : trait.of(node));
    row.push_back(!node.errors.empty()     ? Cell(node.errors[0], Tone::bad)
                  : !node.warnings.empty() ? Cell(node.warnings[0], Tone::caution)
                  : node.gpus.empty()      ? Cell("no-gpu", Tone::faint)
                                           : Cell("healthy", Tone::good));
  }
  return table;
}

Json group_json(const NodeGroup& group) {
  Json json = node_json(group.node);
  json["nodes"] = group.names;
  return json;
}

}  // namespace

Report fleet_report(Fleet fleet, Rulebook rules) {
  const size_t groups = fleet.groups.size();
  Report report{
      "doctor",
      {Paragraph{.text = fmt::format(
                     "{} in {}{}.", counted(fleet.size(), "node"), counted(groups, "group"),
                     groups > most_groups_shown
                         ? fmt::format("; these are the largest {}", most_groups_shown)
                         : "")},
       group_table(fleet)},
      fleet_findings(fleet, rules)};
  report.add_json = [fleet = std::move(fleet), clear = report.findings.empty()](Json& json) {
    json["verdict"] = clear ? "healthy" : "fault";
    json["source"] = "nodes";
    json["groups"] = map_to(fleet.groups, group_json);
  };
  return report;
}

}  // namespace cuvet
