// `cuvet inspect`: what GPU code is inside?
#pragma once

#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "package/inventory.h"
#include "platform/target.h"
#include "report/report.h"

namespace cuvet {

struct InspectOptions {
  std::vector<Target> targets;  // May be empty.
  bool list_images = false;

  // Extraction takes the images that pass every filter. The targets are one: they leave only the
  // images that would run.
  std::string extract_to;
  std::set<Arch> archs;
  std::optional<ImageKind> kind;
};

struct InspectResult {
  InspectOptions options;
  Inventories inventories;
  std::vector<std::string> extracted;
  std::vector<Finding> findings;
};

std::shared_ptr<const InspectResult> inspect(Inventories inventories, InspectOptions options);

Report inspect_report(const std::shared_ptr<const InspectResult>& result);

}  // namespace cuvet
