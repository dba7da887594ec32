// What an ONNX model takes, gives and needs. Its weights are stepped over.
#pragma once

#include <compare>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/file.h"

namespace cuvet {

struct OnnxDimension {
  std::optional<int64_t> size;  // Absent if it is dynamic.
  std::string name;             // A dynamic one may have one.

  bool operator==(const OnnxDimension&) const = default;
};

using OnnxShape = std::vector<OnnxDimension>;

// An input or output.
struct OnnxValue {
  std::string name;
  std::string type;                // "float16", "sequence(int64)"
  std::optional<OnnxShape> shape;  // Absent if not even the rank is declared.

  bool is_dynamic() const;
};

struct OnnxOperator {
  std::string domain;  // Empty for ONNX's default one.
  std::string name;
  std::string plugin_version;  // The attribute that TensorRT reads, if a node has it.

  auto operator<=>(const OnnxOperator&) const = default;
};

struct OnnxModel {
  int64_t ir_version = 0;
  std::string producer;
  std::map<std::string, int64_t> opsets;  // By domain.
  std::vector<OnnxValue> inputs;          // Without those that a weight fills.
  std::vector<OnnxValue> outputs;

  // Nodes by operator, in subgraphs and functions too. Calls of the model's own functions are
  // left out.
  std::map<OnnxOperator, uint64_t> operators;
};

// ONNX has no magic number, but its writers all start a file the same way.
bool starts_like_onnx(std::string_view start);

// A file named *.onnx counts too, so that damage to its start is reported.
bool is_onnx(std::string_view name, const File& file);

OnnxModel read_onnx(const File& file);

// "batch x 3 x ? x 224", "scalar" or "any".
std::string shape_text(const std::optional<OnnxShape>& shape);

}  // namespace cuvet
