#include "base/lists.h"
#include "base/prose.h"
#include "commands/slim/slim.h"
#include "text/json.h"

namespace cuvet {
namespace {

std::vector<Cell> saving_row(const SlimmedFile& file, Tone tone) {
  const auto size_or_blank = [](uint64_t bytes) {
    return bytes >= 4 * kib ? size_text(bytes) : "";
  };
  const double saved =
      100.0 * (static_cast<double>(file.before) - static_cast<double>(file.after)) / file.before;
  return {{file.path, tone},          size_text(file.before),
          size_text(file.after),      {fmt::format("{:.0f}%", std::max(saved, 0.0)), tone},
          size_or_blank(file.zeroed), size_or_blank(file.unproven)};
}

Json saving_json(const SlimmedFile& file) {
  return {{"path", file.path},
          {"changed", file.changed},
          {"size_before", file.before},
          {"size_after", file.after},
          {"zeroed", file.zeroed},
          {"unproven", file.unproven},
          {"modules_before", file.modules_before},
          {"modules_after", file.modules_after}};
}

}  // namespace

Report slim_report(const SlimOptions& options, const SlimResult& result) {
  auto files = filtered(result.files, [](const SlimmedFile& file) { return file.before > 0; });
  Report report{.command = "slim",
                .findings = result.findings,
                .add_json = [files, dry_run = options.dry_run](Json& json) {
                  json["dry_run"] = dry_run;
                  json["files"] = map_to(files, saving_json);
                }};
  if (files.empty()) return report;

  sort_by(files,
          [](const SlimmedFile& file) { return static_cast<int64_t>(file.after - file.before); });
  Table table{.columns = {{},
                          {"before", true},
                          {"after", true},
                          {"saved", true},
                          {"zeroed", true},
                          {"unproven", true}}};
  SlimmedFile total{counted(files.size(), "file") + " with GPU code"};
  for (const SlimmedFile& file : files) {
    if (file.changed || file.unproven > 0 || files.size() == 1)
      table.rows.push_back(saving_row(file, Tone::plain));
    total.before += file.before;
    total.after += file.after;
    total.zeroed += file.zeroed;
    total.unproven += file.unproven;
    total.modules_before += file.modules_before;
    total.modules_after += file.modules_after;
  }
  if (files.size() > 1) table.rows.push_back(saving_row(total, Tone::strong));
  report.blocks.emplace_back(std::move(table));

  std::vector<std::string> sentences;
  if (options.policy.workloads)
    sentences.push_back(fmt::format(
        "The result serves the traced workloads only: any other kernel fails to launch. {} of {} "
        "in modules stay.",
        size_text(total.modules_after), size_text(total.modules_before)));
  if (total.zeroed >= 4 * kib)
    sentences.emplace_back(
        "Zeroed bytes keep their place in the file, but take no disk and compress to nothing.");
  if (total.unproven > 0)
    sentences.emplace_back("Unproven code stays, because it is not known to be safe to remove.");
  if (options.dry_run) sentences.emplace_back("This was a dry run: nothing was written.");
  if (!sentences.empty()) report.blocks.emplace_back(Paragraph{.text = joined(sentences, " ")});
  return report;
}

}  // namespace cuvet
