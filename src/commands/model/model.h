// ONNX models in `check` and `diff`, for a move to a new TensorRT or ONNX Runtime.
#pragma once

#include <deque>
#include <string>
#include <vector>

#include "binary/model/onnx.h"
#include "commands/model/shape_profile.h"
#include "loader/install.h"
#include "report/report.h"

namespace cuvet {

struct ModelFile {
  std::string path;
  OnnxModel model;
};

// By content. A file named *.onnx counts too, so that damage to its start is reported.
bool is_model_file(const std::string& path);

// Nothing if it is damaged, which adds a finding. A file that cannot be opened is an Error.
std::optional<ModelFile> open_model(const std::string& path, std::vector<Finding>& findings);

struct ModelOptions {
  ShapeProfile profile;
  Inventories plugins;
};

// Adds the models' part to the report of a check. `beside` is whatever else was checked.
void check_models(const std::vector<std::string>& paths, const ModelOptions& options,
                  const std::deque<Install>& beside, Report& report);

Report diff_models(const std::string& old_path, const std::string& new_path);

// The parts of the reports.
Paragraph describe_model(const ModelFile& file);
Table value_table(const OnnxModel& model);
Json model_json(const ModelFile& file);

}  // namespace cuvet
