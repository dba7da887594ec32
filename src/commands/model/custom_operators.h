// Finds a model's custom operators in plugin libraries, without loading them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "binary/model/onnx.h"
#include "package/inventory.h"
#include "report/finding.h"

namespace cuvet {

struct CustomOperator {
  // From the least that a library can show to the most.
  enum class Status : uint8_t {
    missing,
    misspelt,       // `instead` differs in letter case.
    unconfirmed,    // No library was given, or the name may be there in pieces.
    other_version,  // `instead` lists the versions.
    named,          // The name is there, and its version could not be read.
    found,
    built_in,
  };

  OnnxOperator used;
  Status status = Status::missing;
  std::string source;  // A library or a runtime.
  std::string instead;

  std::string version() const { return used.plugin_version.empty() ? "1" : used.plugin_version; }
};

std::string_view to_string(CustomOperator::Status status);

// Whether a library registers operators with TensorRT or ONNX Runtime, or is TensorRT's parser.
bool is_plugin_library(const Binary& binary);

// The operators that ONNX does not define.
std::vector<CustomOperator> custom_operators(const OnnxModel& model);

// With `tensorrt_only`, ONNX Runtime's own operators need a plugin like any other.
void look_for(std::vector<CustomOperator>& operators, const std::vector<const Binary*>& libraries,
              bool tensorrt_only);

std::vector<Finding> operator_findings(const std::vector<CustomOperator>& operators,
                                       bool libraries_named);

}  // namespace cuvet
