#include "rules/coverage/target_findings.h"

#include "base/lists.h"
#include "base/prose.h"
#include "report/collector.h"
#include "rules/coverage/rules.h"

namespace cuvet {
namespace {

Finding driver_mismatch(const std::vector<Target>& targets, bool too_old) {
  std::vector<std::string> sentences;
  std::vector<std::string> limits;
  const std::vector<Gpu> gpus = gpus_of(targets);
  for (const Gpu& gpu : gpus) {
    const int limit = *(too_old ? gpu.first_driver() : gpu.last_driver());
    sentences.push_back(fmt::format("The {} driver branch for {} is {}.",
                                    too_old ? "first" : "last", gpu.label(), limit));
    limits.push_back(fmt::format("{}{}{}", limit, too_old ? " or later" : "",
                                 gpus.size() > 1 ? " for " + gpu.name : ""));
  }
  return {.rule = too_old ? &rule::gpu_too_new : &rule::gpu_too_old,
          .severity = Severity::note,
          .targets = map_to(targets, &Target::label),
          .message = joined(sentences, " "),
          .fix = "use driver " + listed(limits)};
}

}  // namespace

Finding unknown_gpu_finding(const Gpu& gpu, const Catalog& catalog) {
  return {.rule = &rule::unknown_target,
          .targets = {gpu.label()},
          .message = fmt::format(
              "Compute capability {} is unknown to this cuvet, whose tables end with CUDA {}.",
              gpu.arch.capability(), catalog.toolkits().back().cuda),
          .fix = "upgrade cuvet, or describe the architecture in a file for --data"};
}

std::vector<Finding> target_findings(const std::vector<Target>& targets, const Catalog& catalog) {
  std::vector<Finding> findings;
  for (const Gpu& gpu : gpus_of(targets)) {
    if (gpu.architecture != nullptr) continue;
    findings.push_back(unknown_gpu_finding(gpu, catalog));
    findings.back().targets =
        map_to(filtered(targets, [&](const Target& t) { return t.gpu == gpu; }), &Target::label);
  }
  const auto is_supported = [](const Target& t) { return t.driver.supports(t.gpu); };
  for (const bool too_old : {true, false}) {
    const auto hit = filtered(targets, [&](const Target& t) {
      return !is_supported(t) && (t.driver.branch < t.gpu.first_driver().value_or(0)) == too_old;
    });
    if (hit.empty()) continue;
    findings.push_back(driver_mismatch(hit, too_old));
    if (!any_of(targets, is_supported)) findings.back().severity = Severity::error;
  }
  const auto unnamed = filtered(targets, [&](const Target& t) {
    return is_supported(t) && !t.gpu.reported && t.driver.version.major < t.gpu.first_driver();
  });
  if (!unnamed.empty()) {
    Finding& finding = findings.emplace_back(driver_mismatch(unnamed, true));
    finding.severity = Severity::warning;
    finding.message += " An older one that knows the chip may work, and is judged as if it does.";
  }
  return findings;
}

std::vector<Finding> left_out_findings(const TargetNodes& nodes) {
  return merge_repeats(map_to(nodes.left_out, [](const UnjudgedNode& node) {
    return Finding{.rule = &rule::unknown_target,
                   .paths = {node.name},
                   .message = fmt::format("A node was not judged: {}.", node.reason),
                   .fix = "run `cuvet doctor --save` there again, once it is healthy"};
  }));
}

}  // namespace cuvet
