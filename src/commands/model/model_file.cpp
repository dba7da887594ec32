#include "base/lists.h"
#include "base/prose.h"
#include "commands/model/model.h"
#include "rules/input/input_findings.h"
#include "text/json.h"

namespace cuvet {
namespace {

std::string domain_label(const std::string& domain) { return domain.empty() ? "ai.onnx" : domain; }

Json onnx_value_json(const OnnxValue& value) {
  const auto dimension_json = [](const OnnxDimension& dimension) {
    return dimension.size           ? Json(*dimension.size)
           : dimension.name.empty() ? Json()
                                    : Json(dimension.name);
  };
  return {{"name", value.name},
          {"type", value.type},
          {"shape", value.shape ? Json(map_to(*value.shape, dimension_json)) : Json()}};
}

}  // namespace

Inventories take_models(Inventories& inventories) {
  const auto is_model = [](const Binary* binary) {
    return binary->contents.format == Format::onnx;
  };
  Inventories models;
  for (auto& inventory : inventories)
    if (!inventory->binaries().empty() && all_of(inventory->binaries(), is_model))
      models.push_back(std::move(inventory));
  std::erase(inventories, nullptr);
  return models;
}

std::optional<ModelFile> open_model(const Binary& binary, std::vector<Finding>& findings) {
  std::optional<ModelFile> file;
  if (const auto problem = problem_in([&] { file = {binary.path, read_onnx(binary.open())}; }))
    findings.push_back(problem_finding(binary.path, *problem));
  return file;
}

Paragraph describe_model(const ModelFile& file) {
  const OnnxModel& model = file.model;
  std::vector<std::string> facts{fmt::format("ONNX model, IR version {}", model.ir_version)};
  uint64_t nodes = 0;
  std::set<std::string> domains;  // Exporters list many that they do not use.
  for (const auto& [used, count] : model.operators) {
    nodes += count;
    domains.insert(used.domain);
  }
  for (const auto& [domain, version] : model.opsets)
    if (domain.empty() || domains.contains(domain))
      facts.push_back(fmt::format("{} {}", domain.empty() ? "opset" : domain, version));
  facts.push_back(counted(nodes, "node"));
  if (!model.producer.empty()) facts.push_back("from " + model.producer);
  return {file.path, joined(facts, ", ")};
}

Table value_table(const OnnxModel& model) {
  Table table{.columns = {{}, {"name"}, {"type"}, {"shape"}}};
  for (const auto* values : {&model.inputs, &model.outputs})
    for (const OnnxValue& value : *values)
      table.rows.push_back({{values == &model.inputs ? "input" : "output", Tone::faint},
                            {value.name, Tone::strong},
                            value.type,
                            shape_text(value.shape)});
  return table;
}

Json model_json(const ModelFile& file) {
  const OnnxModel& model = file.model;
  const auto opset_json = [](const auto& entry) {
    return Json{{"domain", domain_label(entry.first)}, {"version", entry.second}};
  };
  const auto operator_json = [](const auto& entry) {
    const OnnxOperator& used = entry.first;
    return Json{
        {"domain", domain_label(used.domain)},
        {"name", used.name},
        {"plugin_version", used.plugin_version.empty() ? Json() : Json(used.plugin_version)},
        {"nodes", entry.second}};
  };
  return {{"path", file.path},
          {"ir_version", model.ir_version},
          {"producer", model.producer},
          {"opsets", map_to(model.opsets, opset_json)},
          {"inputs", map_to(model.inputs, onnx_value_json)},
          {"outputs", map_to(model.outputs, onnx_value_json)},
          {"operators", map_to(model.operators, operator_json)}};
}

}  // namespace cuvet
