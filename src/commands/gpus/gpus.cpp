#include "commands/gpus/gpus.h"

#include <cmath>

#include "base/lists.h"
#include "base/prose.h"
#include "platform/build_plan.h"
#include "platform/driver.h"
#include "rules/coverage/target_findings.h"
#include "text/json.h"

namespace cuvet {
namespace {

// One line of a spec sheet. The value is null where it is not known.
struct Spec {
  std::string key;
  std::string label;
  Json value;
  bool unverified = false;
};

double three_digits(double value) {
  const double scale = std::pow(10, 2 - std::floor(std::log10(value)));
  return value > 0 ? std::round(value * scale) / scale : 0;
}

std::vector<Spec> spec_sheet(const Gpu& gpu, std::optional<double> price) {
  const Architecture* architecture = gpu.architecture;
  std::vector<Spec> sheet;
  const auto figure = [&](const char* key) {
    return gpu.model ? gpu.model->figure(key) : std::nullopt;
  };
  const auto add = [&](const std::string& key, const char* label, Json value) {
    const bool unverified = (gpu.model && has(gpu.model->unverified, key)) ||
                            (architecture && has(architecture->unverified, key));
    sheet.push_back({key, label, std::move(value), unverified});
  };
  const auto add_figure = [&](const char* key, const char* label) {
    add(key, label, or_null(figure(key)));
  };
  const auto add_limit = [&](const char* key, const char* label, int SmLimits::*limit,
                             double times = 1) {
    add(key, label, architecture ? Json(std::lround(architecture->limits.*limit * times)) : Json());
  };
  const auto add_ratio = [&](const char* key, const char* label, const char* rate,
                             std::optional<double> per) {
    add(key, label, figure(rate) && per > 0 ? Json(three_digits(*figure(rate) / *per)) : Json());
  };

  add("arch", "architecture", gpu.arch);
  add("generation", "generation", architecture ? architecture->name : "unknown");
  add("first_toolkit", "first toolkit", architecture ? Json(architecture->first_toolkit) : Json());
  add("last_toolkit", "last toolkit", architecture ? or_null(architecture->last_toolkit) : Json());
  add("first_driver", "first driver", or_null(gpu.first_driver()));
  add("last_driver", "last driver", or_null(gpu.last_driver()));
  add_figure("sms", "SMs");
  add_figure("boost_mhz", "boost clock, MHz");
  add_figure("fp32", "FP32 TFLOPS");
  add_figure("fp64", "FP64 TFLOPS");
  add_figure("fp16", "FP16 tensor TFLOPS");
  add_figure("fp8", "FP8 tensor TFLOPS");
  add_figure("fp4", "FP4 tensor TFLOPS");
  add_figure("memory_gb", "memory, GB");
  add("memory_type", "memory type",
      gpu.model && !gpu.model->memory_type.empty() ? Json(gpu.model->memory_type) : Json());
  add_figure("bandwidth_gbs", "bandwidth, GB/s");
  add_figure("l2_mb", "L2 cache, MB");
  add_figure("watts", "power, W");
  add_ratio("fp32_per_watt", "FP32 TFLOPS per watt", "fp32", figure("watts"));
  add_ratio("fp16_per_watt", "FP16 TFLOPS per watt", "fp16", figure("watts"));
  add("price", "price, dollars", or_null(price));
  add_ratio("fp32_per_dollar", "FP32 TFLOPS per dollar", "fp32", price);
  add_ratio("fp16_per_dollar", "FP16 TFLOPS per dollar", "fp16", price);
  add_ratio("bandwidth_per_dollar", "GB/s per dollar", "bandwidth_gbs", price);
  add_limit("fp32_lanes", "FP32 lanes per SM", &SmLimits::fp32_lanes);
  add_limit("threads_per_sm", "threads per SM", &SmLimits::warps_per_sm, 32);
  add_limit("blocks_per_sm", "blocks per SM", &SmLimits::blocks_per_sm);
  add_limit("registers_per_sm", "registers per SM", &SmLimits::registers_per_sm);
  add_limit("shared_kib_per_sm", "shared KiB per SM", &SmLimits::shared_per_sm, 1.0 / 1024);
  add_limit("shared_kib_per_block", "shared KiB per block", &SmLimits::shared_per_block,
            1.0 / 1024);
  const auto oversized =
      architecture ? architecture->limits.oversized_shared_per_block : std::nullopt;
  add("oversized_shared_kib_per_block", "oversized shared KiB",
      oversized ? Json(*oversized / 1024) : Json());
  return sheet;
}

Cell spec_cell(const Spec& spec) {
  if (spec.value.is_null()) return {"-", Tone::faint};
  const std::string text =
      spec.value.is_string() ? spec.value.text() : fmt::format("{:g}", *spec.value.number());
  return spec.unverified ? text + "?" : text;
}

Table side_by_side(const std::vector<Gpu>& gpus, const std::vector<std::vector<Spec>>& sheets) {
  Table table{.columns = {{}}};
  for (const Gpu& gpu : gpus) table.columns.push_back({gpu.name, true});
  for (size_t line = 0; line < sheets[0].size(); ++line) {
    if (all_of(sheets, [&](const auto& sheet) { return sheet[line].value.is_null(); })) continue;
    table.rows.push_back({sheets[0][line].label});
    for (const auto& sheet : sheets) table.rows.back().push_back(spec_cell(sheet[line]));
  }
  return table;
}

Table model_list(const std::vector<Gpu>& gpus, const std::vector<std::vector<Spec>>& sheets) {
  constexpr std::string_view shown[] = {"arch",      "generation",    "fp32",
                                        "memory_gb", "bandwidth_gbs", "watts"};
  Table table{.columns = {{}}};
  for (size_t i = 0; i < gpus.size(); ++i) {
    table.rows.push_back({{gpus[i].name, Tone::strong}});
    for (const Spec& spec : sheets[i]) {
      if (!has(shown, spec.key)) continue;
      if (i == 0) table.columns.push_back({spec.label, !spec.value.is_string()});
      table.rows.back().push_back(spec_cell(spec));
    }
  }
  return table;
}

struct Build {
  BuildPlan plan;
  ToolkitRange toolkits;
  std::vector<std::string> gpus;
  std::vector<int> drivers;  // The oldest for each GPU, when built with the oldest toolkit.
};

std::vector<Build> builds_for(const std::vector<Gpu>& gpus, const Catalog& catalog) {
  auto builds = map_to(plan_builds(catalog, gpus), [&](const BuildPlan& plan) {
    return Build{plan, toolkits_for(catalog, plan)};
  });
  for (const Gpu& gpu : gpus) {
    Build* build = first_where(builds, [&](const Build& b) {
      return gpu.architecture != nullptr && b.plan.cubins.rbegin()->major() >= gpu.arch.major();
    });
    if (build == nullptr) continue;
    const Toolkit* toolkit = catalog.toolkit(build->toolkits.oldest);
    build->gpus.push_back(gpu.name);
    build->drivers.push_back(std::max(drivers_for(catalog, gpu).front().branch,
                                      toolkit != nullptr ? toolkit->minimum_driver.major : 0));
  }
  return builds;
}

Paragraph describe_build(const Build& build) {
  std::vector<std::string> drivers;
  for (size_t i = 0; i < build.gpus.size(); ++i)
    drivers.push_back(fmt::format("{} for {}", build.drivers[i], build.gpus[i]));
  return {"To build for " + listed(build.gpus),
          fmt::format("Use CUDA {}. A build with {} needs at least driver {}.",
                      to_string(build.toolkits), build.toolkits.oldest,
                      listed(drivers, drivers.size())),
          build.plan.settings()};
}

Json build_json(const Build& build) {
  return {{"gpus", build.gpus},
          {"oldest_drivers", build.drivers},
          {"oldest_toolkit", build.toolkits.oldest},
          {"newest_toolkit", or_null(build.toolkits.newest)},
          {"nvcc", build.plan.nvcc_flags()},
          {"cmake", build.plan.cmake_setting()},
          {"torch", build.plan.torch_setting()}};
}

Json sheet_json(const Gpu& gpu, const std::vector<Spec>& sheet) {
  Json json{{"name", gpu.name}};
  for (const Spec& spec : sheet) json[spec.key] = spec.value;
  json["unverified"] = map_to(filtered(sheet, &Spec::unverified), &Spec::key);
  return json;
}

}  // namespace

Report gpus_report(const std::vector<Gpu>& named, const std::map<std::string, double>& prices,
                   const Catalog& catalog) {
  const auto as_gpu = [&](const GpuModel& model) { return gpu_of(catalog, model); };
  const std::vector<Gpu> gpus = named.empty() ? map_to(catalog.models(), as_gpu) : named;
  const auto sheets = map_to(gpus, [&](const Gpu& gpu) {
    const double* price = lookup(prices, gpu.name);
    return spec_sheet(gpu, price != nullptr ? std::optional(*price) : std::nullopt);
  });
  const std::vector<Build> builds = builds_for(named, catalog);

  Report report{.command = "gpus"};
  report.blocks.emplace_back(named.empty() ? model_list(gpus, sheets) : side_by_side(gpus, sheets));
  report.blocks.emplace_back(Paragraph{
      .text = "Rates are dense peaks. A dash is unknown or does not apply; a ? is unconfirmed."});
  for (const Build& build : builds) report.blocks.emplace_back(describe_build(build));
  for (const Gpu& gpu : named)
    if (gpu.architecture == nullptr) report.findings.push_back(unknown_gpu_finding(gpu, catalog));
  report.add_json = [=](Json& json) {
    for (size_t i = 0; i < gpus.size(); ++i) json["gpus"].push_back(sheet_json(gpus[i], sheets[i]));
    json["builds"] = map_to(builds, build_json);
  };
  return report;
}

}  // namespace cuvet
