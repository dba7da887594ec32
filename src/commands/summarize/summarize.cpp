#include "commands/summarize/summarize.h"

#include <cmath>
#include <set>

#include "base/lists.h"
#include "base/parallel.h"
#include "base/path.h"
#include "base/prose.h"
#include "base/text.h"
#include "commands/summarize/rules.h"
#include "report/figures.h"
#include "rules/input/rules.h"

namespace cuvet::summary {
namespace {

template <class Items, class Label, class Wanted>
void keep_only(std::vector<Capture>& captures, std::string_view flag, const std::string& pattern,
               const Label& label, const Wanted& wanted) {
  if (pattern.empty()) return;
  std::vector<std::string> others;
  bool found = false;
  for (Capture& capture : captures) {
    Items* items = std::get_if<Items>(&capture.content);
    if (items == nullptr) continue;
    for (size_t i = 0; i < std::min<size_t>(items->size(), 8); ++i)
      add_once(others, label((*items)[i]));
    std::erase_if(*items, [&](const auto& item) { return !wanted(item); });
    found |= !items->empty();
  }
  if (!found && !others.empty())
    throw Error("{} {} matches nothing; there is {}", flag, pattern, listed(others, 8));
}

void apply_filters(const Options& options, std::vector<Capture>& captures) {
  const std::string process = lower_case(options.process);
  keep_only<std::vector<Frames>>(captures, "--process", options.process, process_label,
                                 [&](const Frames& frames) {
                                   const std::string name = lower_case(frames.process);
                                   return glob_match(process, name) || name == process + ".exe" ||
                                          (frames.pid && std::to_string(*frames.pid) == process);
                                 });
  keep_only<Profile>(
      captures, "--kernel", options.kernel, kernel_label, [&](const KernelRuns& kernel) {
        const std::string label = kernel_label(kernel);
        return glob_match(options.kernel, kernel.name) || glob_match(options.kernel, label) ||
               label.starts_with(options.kernel + "<");
      });
}

void give_labels(std::vector<Capture>& captures) {
  if (captures.size() == 1) return;
  std::set<std::string_view> names;
  for (const Capture& capture : captures) names.insert(file_name(capture.path));
  for (Capture& capture : captures)
    capture.label = names.size() == captures.size() ? file_name(capture.path) : capture.path;
}

std::optional<Finding> reading_finding(const Capture& capture) {
  const Flaws& flaws = capture.flaws;
  if (!capture.error.empty())
    return Finding{.rule = capture.kind.empty() ? &rule::unknown_capture : &rule::damaged_file,
                   .paths = {capture.path},
                   .message = fmt::format("It is left out: {}.", capture.error)};
  if (flaws.count == 0 && flaws.stopped.empty()) return std::nullopt;
  std::vector<std::string> parts;
  if (flaws.count > 0)
    parts.push_back(fmt::format("The figures leave out {}; {}{}.",
                                counted(flaws.count, "row or value", "rows or values"),
                                flaws.count > 1 ? "the first is " : "", flaws.first_text()));
  if (!flaws.stopped.empty())
    parts.push_back(fmt::format("The figures stop early: {}.", flaws.stopped));
  Finding finding{.rule = &rule::skipped_values,
                  .paths = {capture.path},
                  .message = joined(parts, " "),
                  .fix = "mend the file, or export it again"};
  if (flaws.first_line > 0 && flaws.first_line <= UINT32_MAX)
    finding.location = SourceLocation{capture.path, static_cast<uint32_t>(flaws.first_line)};
  return finding;
}

Cell change_cell(const Change& change) {
  if (change.before == 0) return {};
  const double percent = (change.after / change.before - 1) * 100;
  if (std::abs(percent) < 0.05) return {"0%", Tone::faint};
  const double gain = percent * change.better;
  return {fmt::format("{:+.1f}%", percent), gain >= 2    ? Tone::good
                                            : gain <= -2 ? Tone::caution
                                                         : Tone::plain};
}

void describe_changes(const std::vector<Change>& changes, size_t top, Report& report) {
  const auto text = [](const Change& change, double value) {
    return change.unit == "s" ? duration_text(value) : figure(value, change.unit);
  };
  for (size_t i = 0; i < changes.size();) {
    const Change& first = changes[i];
    Table table{fmt::format("{} against {}", first.later->label, first.baseline->label),
                {{""}, {""}, {"before", true}, {"after", true}, {"change", true}}};
    size_t subjects = 0;
    for (const size_t start = i; i < changes.size() && changes[i].later == first.later; ++i) {
      const Change& change = changes[i];
      const bool fresh = i == start || change.subject != changes[i - 1].subject;
      if ((subjects += fresh ? 1 : 0) > top + 1) continue;
      table.rows.push_back({fresh ? shortened(change.subject, 48) : "", std::string(change.title),
                            text(change, change.before), text(change, change.after),
                            change_cell(change)});
    }
    report.blocks.emplace_back(std::move(table));
  }
}

}  // namespace

std::vector<Capture> summarize(const Options& options) {
  std::vector<Capture> captures(options.paths.size());
  parallel_for(captures.size(),
               [&](size_t i) { captures[i] = read_capture(options.paths[i], options); });
  if (all_of(captures, [](const Capture& capture) { return !capture.error.empty(); }))
    throw Error(
        "{}",
        joined(map_to(captures, [](const Capture& c) { return c.path + ": " + c.error; }), "; "));
  apply_filters(options, captures);
  give_labels(captures);
  return captures;
}

Report summary_report(const Options& options, std::vector<Capture> captures,
                      const Catalog& catalog) {
  const auto kept = std::make_shared<const std::vector<Capture>>(std::move(captures));
  Report report{.command = "summarize"};
  for (const Capture& capture : *kept)
    if (auto finding = reading_finding(capture)) report.findings.push_back(std::move(*finding));
  std::vector<Block> page;
  describe_frames(*kept, options.top, report, page);
  describe_profiles(*kept, options.top, report, page);
  describe_logs(*kept, catalog, report, page);
  describe_changes(compare(*kept), options.top, report);
  report.add_json = [kept](Json& json) { add_summary_json(*kept, json); };
  report.add_to_page = [page](std::vector<Block>& blocks) { append(blocks, page); };
  return report;
}

}  // namespace cuvet::summary
