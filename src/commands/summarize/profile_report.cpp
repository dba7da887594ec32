#include <span>

#include "base/lists.h"
#include "base/prose.h"
#include "base/text.h"
#include "commands/summarize/summarize.h"
#include "report/figures.h"
#include "rules/kernel/rules.h"

namespace cuvet::summary {
namespace {

using Kernels = std::span<const KernelRuns>;

std::string kernel_cell(const KernelRuns& kernel) { return shortened(kernel_label(kernel), 36); }

std::optional<double> share_of(const KernelRuns& kernel, std::optional<double> total) {
  const auto seconds = kernel.get(Metric::seconds);
  return seconds && total && *total > 0 ? std::optional(*seconds / *total) : std::nullopt;
}

std::optional<double> per_launch(const KernelRuns& kernel, Metric metric) {
  const auto sum = kernel.get(metric);
  return sum ? std::optional(*sum / static_cast<double>(kernel.launches)) : std::nullopt;
}

Table ranking_table(std::string title, Kernels kernels, std::optional<double> total) {
  Table table{std::move(title),
              {{"kernel"},
               {"grid", true},
               {"launches", true},
               {"time", true},
               {"share", true},
               {"compute", true},
               {"memory", true},
               {"bound by"}}};
  for (const KernelRuns& kernel : kernels) {
    const auto seconds = kernel.get(Metric::seconds);
    table.rows.push_back({kernel_cell(kernel), kernel.grid, with_commas(kernel.launches),
                          seconds ? duration_text(*seconds) : "",
                          share_text(share_of(kernel, total)),
                          whole(kernel.get(Metric::compute_percent), "%"),
                          whole(kernel.get(Metric::memory_percent), "%"),
                          Cell(std::string(kernel.bound()), Tone::strong)});
  }
  return without_empty_columns(std::move(table));
}

std::string main_stall(const KernelRuns& kernel) {
  std::string_view id;
  double largest = 0;
  for (size_t i = 0; i < std::size(stall_reasons); ++i) {
    const double share = kernel.stall_share(i).value_or(0);
    if (share <= largest || stall_reasons[i].id == "selected") continue;
    largest = share;
    id = stall_reasons[i].id;
  }
  return id.empty() ? "" : fmt::format("{} {}", id, share_text(largest));
}

Table stall_table(Kernels kernels) {
  Table table{"What their warps wait for",
              {{"kernel"},
               {"grid", true},
               {"fetch", true},
               {"memory", true},
               {"dependency", true},
               {"queue", true},
               {"sync", true},
               {"ready", true},
               {"most of all"}}};
  for (const KernelRuns& kernel : kernels) {
    if (main_stall(kernel).empty()) continue;
    auto& row = table.rows.emplace_back(std::vector<Cell>{kernel_cell(kernel), kernel.grid});
    for (const Wait wait :
         {Wait::fetch, Wait::memory, Wait::dependency, Wait::queue, Wait::sync, Wait::none})
      row.emplace_back(share_text(kernel.wait_share(wait)));
    row.emplace_back(main_stall(kernel));
  }
  return without_empty_columns(std::move(table));
}

Table resource_table(Kernels kernels) {
  Table table{"Resources, and waste in each launch",
              {{"kernel"},
               {"grid", true},
               {"block", true},
               {"registers", true},
               {"occupancy", true},
               {"bank conflicts", true},
               {"excess sectors", true},
               {"spills", true}}};
  for (const KernelRuns& kernel : kernels) {
    const auto conflicts = per_launch(kernel, Metric::bank_conflicts);
    table.rows.push_back(
        {kernel_cell(kernel), kernel.grid, kernel.block, whole(kernel.get(Metric::registers)),
         whole(kernel.get(Metric::occupancy_percent), "%"),
         whole(conflicts ? conflicts : per_launch(kernel, Metric::excess_wavefronts)),
         whole(per_launch(kernel, Metric::excess_sectors)),
         whole(per_launch(kernel, Metric::spill_requests))});
  }
  return without_empty_columns(std::move(table));
}

// The hardware's counter also counts waits that are not the kernel's doing, so it must be high.
bool has_conflicts(const KernelRuns& kernel) {
  const double wavefronts = kernel.get(Metric::shared_wavefronts).value_or(0);
  const auto excess = kernel.get(Metric::excess_wavefronts);
  return wavefronts > 0 && (excess ? *excess >= wavefronts / 4
                                   : kernel.get(Metric::bank_conflicts) >= wavefronts / 2);
}

void add_kernel_findings(const std::string& path, const Profile& profile,
                         std::optional<double> total, Report& report) {
  constexpr double worth_a_look = 0.05;
  std::vector<std::string> conflicted;
  std::vector<std::string> spilling;
  for (const KernelRuns& kernel : profile) {
    if (share_of(kernel, total).value_or(0) < worth_a_look) break;
    if (has_conflicts(kernel)) add_once(conflicted, kernel_cell(kernel));
    if (kernel.get(Metric::spill_requests) > 0) add_once(spilling, kernel_cell(kernel));
  }
  if (!conflicted.empty())
    report.findings.push_back(
        {.rule = &rule::bank_conflict,
         .paths = {path},
         .message = fmt::format("Bank conflicts make up much of the shared memory traffic of {}.",
                                listed(conflicted)),
         .fix = "pad or swizzle the array; `cuvet kernels --access` names the access"});
  if (!spilling.empty())
    report.findings.push_back(
        {.rule = &rule::register_spills,
         .paths = {path},
         .message = fmt::format("Registers were spilled to local memory in {}.", listed(spilling)),
         .fix = "allow more registers, or keep fewer values live"});
}

Bars time_bars(const std::string& path, Kernels kernels) {
  Bars bars{"Time by kernel in " + path};
  for (const KernelRuns& kernel : kernels)
    if (const auto seconds = kernel.get(Metric::seconds))
      bars.bars.push_back({fmt::format("{}, grid {}", kernel_cell(kernel), kernel.grid), *seconds,
                           duration_text(*seconds)});
  return bars;
}

Plot throughput_plot(const std::string& path, Kernels kernels) {
  Series dots{.name = "kernels", .shape = Series::Shape::dots};
  for (const KernelRuns& kernel : kernels) {
    const auto memory = kernel.get(Metric::memory_percent);
    const auto compute = kernel.get(Metric::compute_percent);
    if (memory && compute) dots.points.push_back({*memory, *compute, kernel_cell(kernel)});
  }
  return {"Use of the GPU in " + path, {"memory (% of peak)"}, {"compute (% of peak)"}, {dots}};
}

}  // namespace

std::string kernel_label(const KernelRuns& kernel) {
  const std::string full = demangle(kernel.name);
  std::string_view name = full;
  consume(name, "void ");
  int depth = 0;
  for (size_t i = name.size(); name.ends_with(')') && i-- > 1;) {
    depth += name[i] == ')' ? 1 : name[i] == '(' ? -1 : 0;
    if (depth == 0) return std::string(name.substr(0, i));
  }
  return std::string(name);
}

void describe_profiles(const std::vector<Capture>& captures, size_t top, Report& report,
                       std::vector<Block>& page) {
  for (const auto& [capture, profile] : family<Profile>(captures)) {
    if (profile.empty()) continue;
    const Kernels shown = Kernels(profile).first(std::min(top, profile.size()));
    const auto total = total_seconds(profile);
    std::string title = "Kernels";
    if (!capture.label.empty()) title += " of " + capture.label;
    if (total) title += fmt::format(", {} in all", duration_text(*total));
    if (shown.size() < profile.size())
      title += fmt::format(" (the first {} of {})", shown.size(), with_commas(profile.size()));
    report.blocks.emplace_back(ranking_table(title, shown, total));
    if (Table stalls = stall_table(shown); !stalls.rows.empty()) {
      report.blocks.emplace_back(std::move(stalls));
      if (!any_of(shown, [](const KernelRuns& kernel) {
            return kernel.wait_share(Wait::other).has_value();
          }))
        report.blocks.emplace_back(Paragraph{
            .text = "This export has only some stall reasons. `--page raw` has all of them."});
    }
    report.blocks.emplace_back(resource_table(shown));
    add_kernel_findings(capture.path, profile, total, report);
    if (total) page.emplace_back(time_bars(capture.path, shown));
    if (Plot plot = throughput_plot(capture.path, shown); !plot.series[0].points.empty())
      page.emplace_back(std::move(plot));
  }
}

}  // namespace cuvet::summary
