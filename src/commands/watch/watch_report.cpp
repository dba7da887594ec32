#include "base/encoding.h"
#include "base/lists.h"
#include "base/prose.h"
#include "commands/watch/rules.h"
#include "commands/watch/watch.h"
#include "report/figures.h"
#include "rules/health/rules.h"
#include "rules/health/usage_report.h"
#include "text/json.h"

namespace cuvet::watch {
namespace {

// Nothing unless every GPU that answered has a figure.
std::optional<double> total_joules(const Watched& watched) {
  std::optional<double> total;
  for (const Usage& gpu : watched.gpus) {
    if (gpu.failures == gpu.samples) continue;
    if (!gpu.joules) return std::nullopt;
    total = total.value_or(0) + *gpu.joules;
  }
  return total;
}

std::string ending_text(const Ending& ending) {
  if (ending.signal != 0) return fmt::format(", until signal {} ended it,", ending.signal);
  return ending.code != 0 ? fmt::format(", with exit status {},", ending.code) : "";
}

Paragraph cost_paragraph(const Options& options, const Watched& watched, const Ending& ending) {
  const auto joules = total_joules(watched);
  std::string text =
      fmt::format("It ran{} for {}", ending_text(ending), duration_text(watched.seconds));
  if (joules)
    text += fmt::format(", in which {} used {} ({}).",
                        watched.gpus.size() == 1 ? "the GPU" : counted(watched.gpus.size(), "GPU"),
                        figure(joules, "J"), figure(*joules / 3600, "Wh"));
  else
    text += ". Its energy is unknown, since the driver gave no power for a GPU.";
  if (const auto items = options.items) {
    text += fmt::format(" That is {} a second", figure(*items / watched.seconds, "items"));
    if (joules > 0)
      text += fmt::format(" and {} a joule ({} each)", figure(*items / joules.value_or(1)),
                          figure(joules.value_or(0) / *items, "J"));
    text += '.';
  }
  if (watched.seconds < 1) text += " The driver's figures are coarse over less than a second.";
  return {shortened(joined(map_to(options.command, shell_quote), " "), 100), text};
}

std::vector<Finding> watch_findings(const Watched& watched, const Catalog& catalog) {
  std::vector<Finding> findings;
  for (const Usage& gpu : watched.gpus) append(findings, usage_findings(gpu, catalog));
  if (watched.driver_hung)
    findings.push_back(
        {.rule = &rule::gpu_not_answering,
         .message = "A call into the driver did not return, so the figures stop early.",
         .fix = "run `cuvet doctor`"});
  if (!watched.shared_gpus.empty())
    findings.push_back(
        {.rule = &rule::gpu_shared,
         .targets = map_to(watched.shared_gpus, [](const std::string& i) { return "GPU " + i; }),
         .message =
             fmt::format("Other programs were on GPU {} at the start, and count in the figures.",
                         listed(watched.shared_gpus)),
         .fix = "measure on an idle GPU, and name it with --device"});
  if (!watched.log_error.empty())
    findings.push_back({.rule = &rule::log_cut_short,
                        .message = fmt::format("The log stops early: {}.", watched.log_error),
                        .fix = "make room on the disk, or write the log elsewhere"});
  return findings;
}

void add_watch_json(const Options& options, const Watched& watched, Json& json) {
  json["driver"] = watched.driver_version;
  const auto joules = total_joules(watched);
  if (joules) json["joules"] = *joules;
  if (watched.ending) {
    json["arguments"] = options.command;
    json["exit_status"] = watched.ending->status();
    json["seconds"] = watched.seconds;
  }
  if (const auto items = options.items) {
    json["items"] = *items;
    json["items_per_second"] = *items / watched.seconds;
    if (joules && *joules > 0) json["items_per_joule"] = *items / *joules;
  }
  json["gpus"] = map_to(watched.gpus, usage_json);
}

}  // namespace

Report watch_report(const Options& options, Watched watched, const Catalog& catalog) {
  const auto kept = std::make_shared<const Watched>(std::move(watched));
  const auto rows = map_to(kept->gpus, [](const Usage& gpu) { return UsageRow{"", &gpu}; });
  Report report{
      .command = "watch", .findings = watch_findings(*kept, catalog), .child = kept->ending};
  if (const auto& ending = kept->ending)
    report.blocks.emplace_back(cost_paragraph(options, *kept, *ending));
  append(report.blocks, options.count == 1 ? kept->last_view : usage_tables(rows));
  report.add_json = [options, kept](Json& json) { add_watch_json(options, *kept, json); };
  report.add_to_page = [kept, rows](std::vector<Block>& blocks) {
    for (const Reading reading : charted)
      if (auto plot = usage_plot(rows, reading)) blocks.emplace_back(std::move(*plot));
  };
  return report;
}

}  // namespace cuvet::watch
