#include "commands/bench/bench.h"

#include <map>

#include "base/lists.h"
#include "base/prose.h"
#include "device/throttle.h"
#include "text/json.h"

namespace cuvet {
namespace {

// "ok", "slow", "faulty", or "unknown" if nothing could be judged.
std::string_view overall_verdict(const JudgedRun& judged, const std::vector<Finding>& findings) {
  const auto has_finding = [&](Severity severity) {
    return any_of(findings, [&](const Finding& f) { return f.severity == severity; });
  };
  const auto any_result = [&](BenchVerdict verdict) {
    return any_of(judged.results, [&](const Judged& result) { return result.verdict == verdict; });
  };
  if (has_finding(Severity::error)) return "faulty";
  if (any_result(BenchVerdict::wrong)) return "unknown";
  if (has_finding(Severity::warning)) return "slow";
  return any_result(BenchVerdict::ok) || !judged.run.burn.empty() ? "ok" : "unknown";
}

Paragraph headline(const JudgedRun& judged, std::string_view verdict) {
  std::vector<std::string> counts;
  using enum BenchVerdict;
  for (const BenchVerdict kind : {wrong, slow, ok, unknown, skipped})
    if (const size_t count =
            filtered(judged.results, [&](const Judged& r) { return r.verdict == kind; }).size())
      counts.push_back(fmt::format("{} {}", count, to_string(kind)));
  return {fmt::format("{}: {}{}", judged.label, verdict,
                      counts.empty() ? "" : fmt::format(" ({})", joined(counts, ", "))),
          device_text(judged)};
}

Json result_json(const Judged& result, const JudgedRun& judged) {
  const Measurement& measured = result.measurement;
  const Conditions& conditions = measured.conditions;
  const bool ran = measured.skipped.empty();
  Json json{
      {"test", measured.test},
      {"value", ran ? Json(measured.value) : Json()},
      {"unit", result.test->unit.name},
      {"noise", measured.noise},
      {"samples", measured.samples},
      {"peak", or_null(result.peak)},
      {"share", or_null(result.share())},
      {"share_at_clock", or_null(result.share_at_clock)},
      {"sm_mhz", or_null(conditions.sm_mhz)},
      {"memory_mhz", or_null(conditions.memory_mhz)},
      {"watts", or_null(conditions.watts)},
      {"celsius", or_null(conditions.celsius)},
      {"per_joule", or_null(result.per_joule())},
      {"per_joule_unit", result.test->unit.per_joule},
      {"throttle", conditions.throttle ? Json(throttle::names(*conditions.throttle)) : Json()},
      {"proved", result.proved},
      {"verdict", to_string(result.verdict)},
      {"cause", result.cause}};
  if (!measured.peer.empty()) json["peer"] = measured.peer;
  if (judged.price && ran && !result.test->unit.is_time())
    json["per_dollar"] = measured.value / *judged.price;
  return json;
}

Json judged_run_json(const JudgedRun& judged, std::string_view verdict) {
  Json json{{"label", judged.label}, {"path", judged.path}, {"verdict", verdict}};
  json.update(bench_run_json(judged.run));
  json["measurements"] =
      map_to(judged.results, [&](const Judged& r) { return result_json(r, judged); });
  return json;
}

}  // namespace

std::vector<JudgedRun> judge_runs(std::vector<BenchRun> runs, const std::string& path,
                                  const Catalog& catalog) {
  std::vector<JudgedRun> all;
  for (BenchRun& run : runs) {
    JudgedRun judged = judge_run(std::move(run), path, catalog);
    const std::string gpu = fmt::format("GPU {}", judged.run.device.ordinal);
    judged.label = path.empty() ? gpu : runs.size() == 1 ? path : fmt::format("{} {}", path, gpu);
    all.push_back(std::move(judged));
  }
  return all;
}

Report bench_report(std::vector<JudgedRun> runs, bool plots) {
  Report report{.command = "bench"};
  std::map<std::string, const JudgedRun*> first_of_model;
  std::vector<std::string_view> verdicts;
  for (const JudgedRun& judged : runs) {
    const JudgedRun* reference =
        first_of_model.try_emplace(judged.run.device.name, &judged).first->second;
    const std::vector<Finding> findings = bench_findings(judged, *reference);
    append(report.findings, findings);
    verdicts.push_back(overall_verdict(judged, findings));
    report.blocks.emplace_back(headline(judged, verdicts.back()));
  }
  append(report.blocks, runs.size() == 1 ? run_in_full(runs[0]) : runs_side_by_side(runs));
  if (const Table table = burn_table(runs); !table.rows.empty()) {
    report.blocks.emplace_back(table);
    append(report.blocks, burn_plots(runs));
  }
  if (plots)
    append(report.blocks, sweep_plots(runs));
  else
    report.add_to_page = [runs](std::vector<Block>& blocks) { append(blocks, sweep_plots(runs)); };

  report.add_json = [runs = std::move(runs), verdicts](Json& json) {
    for (size_t i = 0; i < runs.size(); ++i)
      json["runs"].push_back(judged_run_json(runs[i], verdicts[i]));
  };
  return report;
}

}  // namespace cuvet
