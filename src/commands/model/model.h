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

// Takes out the inputs that are models: they are read beside the software, not as a part of it.
Inventories take_models(Inventories& inventories);

// Nothing if it is damaged, which adds a finding.
std::optional<ModelFile> open_model(const Binary& binary, std::vector<Finding>& findings);

struct ModelOptions {
  ShapeProfile profile;
  Inventories plugins;
};

// Adds the models' part to the report of a check. `beside` is whatever else was checked.
void check_models(const Inventories& inputs, const ModelOptions& options,
                  const std::deque<Install>& beside, Report& report);

Report diff_models(const Binary& old_file, const Binary& new_file);

// The parts of the reports.
Paragraph describe_model(const ModelFile& file);
Table value_table(const OnnxModel& model);
Json model_json(const ModelFile& file);

}  // namespace cuvet
