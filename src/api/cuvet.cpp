// The public types repeat some of our own, so that ours can change while those stay.

#include "api/cuvet.h"

#include "base/lists.h"
#include "commands/check/check.h"
#include "platform/occupancy.h"
#include "rules/input/input_findings.h"

namespace cuvet {
namespace {

static_assert(int(api::Severity::error) == int(Severity::error));
static_assert(int(api::Verdict::unsupported) == int(Verdict::unsupported));

const Catalog& embedded_catalog() {
  static const Catalog catalog = Catalog::load();
  return catalog;
}

Inventories scan(const std::vector<std::string>& paths) {
  if (paths.empty()) throw Error("name a file, folder, package or image to read");
  return take_inventories(open_inputs(paths));
}

std::vector<api::Finding> published(std::vector<Finding> findings) {
  sort_findings(findings);
  return map_to(findings, [](const Finding& finding) {
    return api::Finding{.rule = std::string(finding.rule->id),
                        .severity = api::Severity(finding.severity),
                        .paths = finding.paths,
                        .targets = finding.targets,
                        .message = finding.full_message(),
                        .fix = finding.full_fix()};
  });
}

api::TargetVerdict published(const Target& target, const TargetResult& judged) {
  api::TargetVerdict out{.gpu = target.gpu.name,
                         .arch = to_string(target.gpu.arch),
                         .driver = target.driver.name,
                         .oldest_driver = judged.oldest_driver ? judged.oldest_driver->name : "",
                         .verdict = api::Verdict(judged.verdict)};
  for (size_t i = 0; i < judged.cases.size(); ++i)
    out.files.push_back({judged.cases[i].subject->binary.path, api::Verdict(judged.files[i])});
  return out;
}

api::Fatbin published(const Fatbin& fatbin) {
  return {fatbin.section, fatbin.offset, map_to(fatbin.images, [](const Image& image) {
            return api::Image{to_string(image.kind), to_string(image.arch), image.size,
                              image.stored_size};
          })};
}

const SmLimits& limits_of(const std::string& name) {
  const std::vector<Gpu> gpus = find_gpus(embedded_catalog(), {name});
  if (gpus.size() != 1) throw Error("'{}' is {} architectures; name one", name, gpus.size());
  if (gpus[0].architecture == nullptr) throw Error("the limits of {} are not known", gpus[0].arch);
  return gpus[0].architecture->limits;
}

}  // namespace

std::string_view api::version() { return CUVET_VERSION; }

std::string_view api::to_string(Severity severity) {
  return cuvet::to_string(cuvet::Severity(severity));
}

std::string_view api::to_string(Verdict verdict) {
  return cuvet::to_string(cuvet::Verdict(verdict));
}

api::CheckResult api::check(const std::vector<std::string>& paths, const CheckOptions& options) {
  if (options.gpus.empty()) throw Error("name at least one GPU to check against");
  const Catalog& catalog = embedded_catalog();
  const Variables variables(options.environment.begin(), options.environment.end());
  const auto drivers =
      map_to(options.drivers, [&](const std::string& name) { return find_driver(catalog, name); });
  const std::vector<Target> targets = make_targets(catalog, find_gpus(catalog, options.gpus),
                                                   drivers, JitSettings::from(variables));
  const auto result = cuvet::check(scan(paths),
                                   {.targets = targets,
                                    .variables = variables,
                                    .strict = options.strict,
                                    .isolated = options.isolated,
                                    .packages = options.packages},
                                   catalog);

  CheckResult out{.findings = published(check_report(result).findings)};
  for (size_t i = 0; i < targets.size(); ++i)
    out.targets.push_back(published(targets[i], result->targets[i]));
  for (const JudgedPackage& judged : result->packages)
    out.packages.push_back(
        {judged.package->name(), judged.package->installed->version,
         map_to(judged.verdicts, [](const auto& one) { return Verdict(one.verdict); })});
  for (const Assessment& assessment : result->assessments)
    for (const auto& part : assessment.not_judged())
      out.not_judged.push_back({part.package, part.what});
  return out;
}

api::InspectResult api::inspect(const std::vector<std::string>& paths) {
  const Inventories inventories = scan(paths);
  InspectResult out{.findings = published(input_findings(inventories))};
  for (const Binary* binary : all_binaries(inventories))
    out.files.push_back({binary->path, map_to(binary->contents.fatbins, [](const auto& fatbin) {
                           return published(fatbin);
                         })});
  return out;
}

api::Occupancy api::occupancy(const std::string& gpu, const Block& block) {
  if (block.threads == 0) throw Error("a block needs at least one thread");
  const SmLimits& sm = limits_of(gpu);
  const KernelLaunch launch{
      .block = {block.threads}, .registers = block.registers, .shared = block.shared_bytes};
  if (const auto failure = launch_failure(sm, launch)) return {.launch_error = failure->error};
  const auto fit =
      cuvet::occupancy(sm, {block.threads, block.registers, block.shared_bytes, block.barriers});
  return {fit.blocks, fit.warps, fit.fraction, std::string(cuvet::to_string(fit.limiter))};
}

}  // namespace cuvet
