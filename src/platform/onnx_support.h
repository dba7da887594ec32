// What ONNX defines, and what its runtimes accept: data/onnx.toml.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/version.h"

namespace cuvet {

// The newest that an ONNX Runtime loads.
struct OnnxRuntimeLimits {
  Version since;
  int ir_version;
  std::map<std::string, int> opsets;  // By domain; the default one is "".
};

struct OnnxSupport {
  std::vector<OnnxRuntimeLimits> runtimes;  // Oldest first.
  Version newest_runtime;
  int newest_opset;
  std::set<std::string, std::less<>> standard_operators;
  std::map<std::string, std::vector<std::string>> built_in;  // Patterns, by runtime.

  // The runtime that comes with an operator that is not ONNX's, or "".
  std::string runtime_with(const std::string& domain, const std::string& name) const;
};

const OnnxSupport& onnx_support();

}  // namespace cuvet
