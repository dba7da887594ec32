#include "platform/onnx_support.h"

#include "base/embedded.h"
#include "base/lists.h"
#include "base/text.h"
#include "platform/software.h"
#include "text/toml_row.h"

namespace cuvet {

std::span<const EmbeddedFile> embedded_onnx_table();

namespace {

OnnxRuntimeLimits read_onnx_runtime(const TomlRow& row) {
  return {row.need<Version>("since"),
          row.need<int>("ir"),
          {{"", row.need<int>("opset")}, {"ai.onnx.ml", row.need<int>("ml_opset")}}};
}

OnnxSupport read_onnx_support(const EmbeddedFile& file) {
  const TomlRow document = TomlRow::parse(file.content, std::string(file.name));
  const auto standard = document.need<TomlRow>("standard");
  const auto names = standard.need<std::string>("names");
  const auto built_in = document.need<TomlRow>("built_in");
  OnnxSupport support{map_to(document.list<TomlRow>("runtime"), read_onnx_runtime),
                      document.need<Version>("newest_runtime"), standard.need<int>("opset")};
  for (const std::string_view name : split(names, " \n")) support.standard_operators.emplace(name);
  for (const std::string& runtime : built_in.keys())
    support.built_in[runtime] = built_in.list<std::string>(runtime);
  return support;
}

}  // namespace

std::string OnnxSupport::runtime_with(const std::string& domain, const std::string& name) const {
  const std::string whole = domain + "::" + name;
  for (const auto& [runtime, patterns] : built_in)
    if (matches_any(patterns, whole)) return runtime;
  return "";
}

const OnnxSupport& onnx_support() {
  static const OnnxSupport support = read_onnx_support(embedded_onnx_table()[0]);
  return support;
}

}  // namespace cuvet
