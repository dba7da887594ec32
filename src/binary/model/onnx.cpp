// The field numbers are those of onnx.proto in https://github.com/onnx/onnx.

#include "binary/model/onnx.h"

#include <set>

#include "base/lists.h"
#include "base/prose.h"
#include "base/text.h"
#include "binary/model/protobuf.h"

namespace cuvet {
namespace {

constexpr int deepest_onnx_nesting = 100;
constexpr uint64_t most_onnx_declarations = 1'000'000;  // Inputs, outputs and their dimensions.

enum OnnxField : uint8_t {
  model_ir_version = 1,
  model_producer_name = 2,
  model_producer_version = 3,
  model_graph = 7,
  model_opset = 8,
  model_function = 25,
  opset_domain = 1,
  opset_version = 2,
  function_name = 1,
  function_node = 7,
  function_domain = 10,
  graph_node = 1,
  graph_weight = 5,
  graph_input = 11,
  graph_output = 12,
  graph_sparse_weight = 15,
  sparse_weight_values = 1,
  weight_name = 8,
  node_operator = 4,
  node_attribute = 5,
  node_domain = 7,
  attribute_name = 1,
  attribute_text = 4,
  attribute_graph = 6,
  attribute_graphs = 11,
  value_name = 1,
  value_type = 2,
  type_tensor = 1,
  type_sequence = 4,
  type_map = 5,
  type_opaque = 7,
  type_sparse_tensor = 8,
  type_optional = 9,
  type_element = 1,  // Of each of those. For a map, its key.
  type_map_value = 2,
  tensor_shape = 2,
  shape_dimension = 1,
  dimension_size = 1,
  dimension_name = 2,
};

std::string onnx_element_name(std::optional<int64_t> code) {
  static const auto names = split(
      "undefined float32 uint8 int8 uint16 int16 int32 int64 string bool float16 float64 uint32 "
      "uint64 complex64 complex128 bfloat16 float8e4m3fn float8e4m3fnuz float8e5m2 float8e5m2fnuz "
      "uint4 int4 float4e2m1 float8e8m0 uint2 int2 float6e2m3 float6e3m2",
      " ");
  const uint64_t index = code.value_or(0);
  return index < names.size() ? std::string(names[index]) : fmt::format("type {}", *code);
}

class OnnxParser {
 public:
  explicit OnnxParser(const File& file) : reader_(file) {}

  OnnxModel parse() {
    bool has_graph = false;
    for (Span rest = reader_.whole(); const auto field = reader_.next(rest);) {
      if (field->counts(model_ir_version)) model_.ir_version = *field->integer;
      if (field->holds(model_opset)) read_opset(*field->content);
      if (field->holds(model_function)) read_function(*field->content);
      if (field->holds(model_graph)) read_main_graph(*field->content);
      has_graph = has_graph || field->holds(model_graph);
    }
    const Span whole = reader_.whole();
    if (!has_graph || model_.ir_version < 1)
      throw Malformed(whole.end, "it ends without {}", has_graph ? "an IR version" : "a graph");
    if (model_.opsets.empty() && model_.ir_version >= 3)
      throw Malformed(whole.end, "it ends without an opset");

    model_.producer = trim(reader_.text_in(whole, model_producer_name) + " " +
                           reader_.text_in(whole, model_producer_version));
    std::erase_if(model_.inputs, [&](const OnnxValue& in) { return weights_.contains(in.name); });
    std::erase_if(model_.operators, [&](const auto& entry) {
      return functions_.contains({entry.first.domain, entry.first.name});
    });
    return std::move(model_);
  }

 private:
  using Span = ProtoReader::Span;

  static std::string plain_domain(std::string domain) {
    return domain == "ai.onnx" ? "" : std::move(domain);
  }

  static void check_depth(Span at, int depth) {
    if (depth > deepest_onnx_nesting)
      throw Malformed(at.begin, "it is nested more than {} deep", deepest_onnx_nesting);
  }

  void count_declaration(Span at) {
    if (++declarations_ > most_onnx_declarations)
      throw Malformed(at.begin, "it declares more than {} inputs, outputs and dimensions",
                      with_commas(most_onnx_declarations));
  }

  void read_opset(Span opset) {
    model_.opsets[plain_domain(reader_.text_in(opset, opset_domain))] =
        reader_.integer_in(opset, opset_version).value_or(0);
  }

  void read_function(Span function) {
    functions_.emplace(plain_domain(reader_.text_in(function, function_domain)),
                       reader_.text_in(function, function_name));
    read_nodes(function, function_node, 0);
  }

  void read_main_graph(Span graph) {
    while (const auto field = reader_.next(graph)) {
      if (field->holds(graph_node)) read_node(*field->content, 0);
      if (field->holds(graph_input)) model_.inputs.push_back(read_value(*field->content));
      if (field->holds(graph_output)) model_.outputs.push_back(read_value(*field->content));
      if (field->holds(graph_weight)) read_weight(*field->content);
      if (field->holds(graph_sparse_weight))
        read_weight(reader_.message_in(*field->content, sparse_weight_values).value_or(Span()));
    }
  }

  void read_weight(Span tensor) { weights_.insert(reader_.text_in(tensor, weight_name)); }

  void read_nodes(Span message, OnnxField number, int depth) {
    check_depth(message, depth);
    while (const auto field = reader_.next(message))
      if (field->holds(number)) read_node(*field->content, depth);
  }

  void read_node(Span node, int depth) {
    OnnxOperator used;
    while (const auto field = reader_.next(node)) {
      if (field->holds(node_operator)) used.name = reader_.text(*field);
      if (field->holds(node_domain)) used.domain = plain_domain(reader_.text(*field));
      if (field->holds(node_attribute)) read_attribute(*field->content, used, depth);
    }
    ++model_.operators[used];
  }

  void read_attribute(Span attribute, OnnxOperator& used, int depth) {
    if (reader_.text_in(attribute, attribute_name) == "plugin_version")
      used.plugin_version = reader_.text_in(attribute, attribute_text);
    while (const auto field = reader_.next(attribute))
      if (field->holds(attribute_graph) || field->holds(attribute_graphs))
        read_nodes(*field->content, graph_node, depth + 1);
  }

  OnnxValue read_value(Span message) {
    count_declaration(message);
    OnnxValue value{reader_.text_in(message, value_name)};
    value.type = read_type(reader_.message_in(message, value_type), value.shape, 0);
    return value;
  }

  // A container's shape is that of its elements.
  std::string read_type(std::optional<Span> type, std::optional<OnnxShape>& shape, int depth) {
    Span rest = type.value_or(Span());
    check_depth(rest, depth);
    while (const auto field = reader_.next(rest)) {
      if (!field->content) continue;
      const Span inside = *field->content;
      const auto element = [&] {
        return onnx_element_name(reader_.integer_in(inside, type_element));
      };
      const auto nested = [&](OnnxField number) {
        return read_type(reader_.message_in(inside, number), shape, depth + 1);
      };
      switch (field->number) {
        case type_tensor: shape = read_shape(inside); return element();
        case type_sparse_tensor: shape = read_shape(inside); return "sparse(" + element() + ")";
        case type_sequence: return "sequence(" + nested(type_element) + ")";
        case type_optional: return "optional(" + nested(type_element) + ")";
        case type_map: return "map(" + element() + ", " + nested(type_map_value) + ")";
        case type_opaque: return "opaque";
        default: break;
      }
    }
    return onnx_element_name(std::nullopt);
  }

  std::optional<OnnxShape> read_shape(Span tensor) {
    std::optional<Span> rest = reader_.message_in(tensor, tensor_shape);
    if (!rest) return std::nullopt;
    OnnxShape shape;
    while (const auto field = reader_.next(*rest)) {
      if (!field->holds(shape_dimension)) continue;
      count_declaration(*field->content);
      // Some exporters write -1 for a dynamic dimension, and runtimes take it so.
      const auto size = reader_.integer_in(*field->content, dimension_size);
      shape.push_back(size >= 0
                          ? OnnxDimension{size}
                          : OnnxDimension{{}, reader_.text_in(*field->content, dimension_name)});
    }
    return shape;
  }

  ProtoReader reader_;
  OnnxModel model_;
  std::set<std::string> weights_;
  std::set<std::pair<std::string, std::string>> functions_;
  uint64_t declarations_ = 0;
};

}  // namespace

bool OnnxValue::is_dynamic() const { return shape && !all_of(*shape, &OnnxDimension::size); }

bool starts_like_onnx(std::string_view start) {
  // The key of the IR version, a small version, and the key of one of the model's next fields.
  return start.size() >= 3 && start[0] == '\x08' && start[1] > 0 && start[1] < 32 &&
         contains("\x12\x1a\x22\x28\x32\x3a", start.substr(2, 1));
}

bool is_onnx(std::string_view name, const File& file) {
  Buffer buffer;
  return starts_like_onnx(file.read_up_to(0, 3, buffer).view()) ||
         lower_case(name).ends_with(".onnx");
}

OnnxModel read_onnx(const File& file) {
  constexpr std::string_view lfs_pointer = "version https://git-lfs";
  if (Buffer buffer; file.read_up_to(0, lfs_pointer.size(), buffer).starts_with(lfs_pointer))
    throw Malformed(0, "it is a Git LFS pointer, and `git lfs pull` fetches the model");
  return OnnxParser(file).parse();
}

std::string shape_text(const std::optional<OnnxShape>& shape) {
  if (!shape) return "any";
  if (shape->empty()) return "scalar";
  const auto text_of = [](const OnnxDimension& dimension) {
    return dimension.size           ? std::to_string(*dimension.size)
           : dimension.name.empty() ? "?"
                                    : dimension.name;
  };
  return joined(map_to(*shape, text_of), " x ");
}

}  // namespace cuvet
