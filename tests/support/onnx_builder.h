// Writes small ONNX models.
#pragma once

#include <protozero/pbf_writer.hpp>

#include "base/text.h"
#include "support/sandbox.h"

namespace cuvet::test {

inline std::string field(int number, const std::string& content) {
  std::string out;
  protozero::pbf_writer(out).add_bytes(number, content);
  return out;
}

inline std::string field(int number, int64_t value) {
  std::string out;
  protozero::pbf_writer(out).add_int64(number, value);
  return out;
}

constexpr int onnx_int64 = 7;
constexpr int onnx_float16 = 10;

// `shape` is "batch 3 224".
inline std::string onnx_value(const std::string& name, std::string_view shape, int element) {
  std::string dimensions;
  for (const std::string_view part : split(shape, " ")) {
    const auto size = parse_number<int64_t>(part);
    dimensions += field(1, size ? field(1, *size) : field(2, std::string(part)));
  }
  return field(1, name) + field(2, field(1, field(1, element) + field(2, dimensions)));
}

inline std::string onnx_input(const std::string& name, std::string_view shape, int element = 1) {
  return field(11, onnx_value(name, shape, element));
}

inline std::string onnx_output(const std::string& name, std::string_view shape, int element = 1) {
  return field(12, onnx_value(name, shape, element));
}

inline std::string onnx_node(const std::string& name, const std::string& domain = "",
                             const std::string& attribute = "") {
  return field(1, field(4, name) + field(5, attribute) + field(7, domain));
}

inline std::string plugin_version(const std::string& version) {
  return field(1, "plugin_version") + field(4, version);
}

inline std::string onnx_model(const std::string& graph, int ir_version = 8, int opset = 17) {
  return field(1, ir_version) + field(2, "forge") + field(7, graph) + field(8, field(2, opset));
}

}  // namespace cuvet::test
