#include <cstring>

#include "base/lists.h"
#include "base/path.h"
#include "base/prose.h"
#include "commands/trace/kernel_totals.h"
#include "commands/trace/trace.h"
#include "commands/trace/wording.h"
#include "rules/kernel/kernel_case.h"
#include "text/json.h"

namespace cuvet {
namespace {

constexpr size_t usual_rows = 10;
constexpr size_t longest_kernel_name = 56;

Table kernel_table(const std::vector<KernelTotal>& kernels, size_t most_rows) {
  KernelTotal all;
  for (const KernelTotal& kernel : kernels) {
    all.nanoseconds += kernel.nanoseconds;
    all.in_graphs += kernel.in_graphs;
  }
  Table table{.columns = {{"kernel"}, {"runs", true}}};
  if (all.in_graphs > 0) table.columns.push_back({"in graphs", true});
  if (all.nanoseconds > 0)
    append(table.columns,
           std::vector<Column>{{"time", true}, {"share", true}, {"block", true}, {"occupancy"}});
  const auto add_row = [&](const Cell& label, const KernelTotal& kernel) {
    std::vector<Cell>& row =
        table.rows.emplace_back(std::vector<Cell>{label, with_commas(kernel.count)});
    if (all.in_graphs > 0)
      row.emplace_back(kernel.in_graphs > 0 ? with_commas(kernel.in_graphs) : "");
    if (kernel.nanoseconds > 0) {
      row.emplace_back((kernel.estimated ? "~" : "") + elapsed_text(kernel.nanoseconds));
      row.emplace_back(fmt::format("{:.0f}%", 100.0 * kernel.nanoseconds / all.nanoseconds));
      row.emplace_back(kernel.block ? to_string(*kernel.block) : "");
      if (const auto& held = kernel.occupancy)
        row.emplace_back(held->fraction >= 1 ? "100%"
                                             : fmt::format("{:3.0f}% ({})", 100 * held->fraction,
                                                           to_string(held->limiter)));
    }
    row.resize(table.columns.size());
  };
  KernelTotal rest;
  for (size_t i = 0; i < kernels.size(); ++i) {
    if (i < most_rows) {
      add_row(shortened(kernel_label(kernels[i].name), longest_kernel_name), kernels[i]);
      continue;
    }
    rest.count += kernels[i].count;
    rest.in_graphs += kernels[i].in_graphs;
    rest.estimated |= kernels[i].estimated;
    rest.nanoseconds += kernels[i].nanoseconds;
  }
  if (kernels.size() > most_rows)
    add_row({fmt::format("{} more", with_commas(kernels.size() - most_rows)), Tone::faint}, rest);
  return table;
}

Table library_table(const Trace& trace) {
  Table table{.columns = {{"library"}, {"mapped from"}, {"predicted"}}};
  std::set<std::string_view> seen;
  for (const TracedProcess& process : trace.processes)
    for (const TracedLibrary& library : process.libraries)
      if (seen.insert(library.path).second)
        table.rows.push_back({library.name, std::string(parent_path(library.path)),
                              library.predicted == library.path ? Cell("yes", Tone::good)
                              : library.predicted.empty()
                                  ? Cell("no: opened at run time")
                                  : Cell("no: another file", Tone::caution)});
  return table;
}

std::string headline(const Trace& trace, const Catalog& catalog) {
  std::vector<std::string> targets;
  for (const TracedProcess& process : trace.processes)
    for (uint32_t gpu = 0; gpu < process.gpus.size(); ++gpu)
      if (const auto target = process.target(gpu, catalog)) add_once(targets, target->label());
  const Ending& ending = trace.ending;
  std::string text = fmt::format(
      "{} {} after {}.", trace.command.empty() ? "It" : file_name(trace.command[0]),
      ending.signal != 0
          ? fmt::format("died of signal {} ({})", ending.signal, ::strsignal(ending.signal))
          : fmt::format("exited with status {}", ending.code),
      elapsed_text(trace.nanoseconds));
  if (!targets.empty())
    text += fmt::format(" {} used {}.", counted(trace.processes.size(), "process", "processes"),
                        joined(targets, "; "));
  return text;
}

std::vector<std::string> totals_lines(const Trace& trace) {
  std::map<std::string_view, TracedWork> copies;
  uint64_t graph_launches = 0;
  TracedJit jit;
  const TracedJit* cache = nullptr;
  for (const TracedProcess& process : trace.processes) {
    for (const TracedWork& work : process.work) {
      if (work.launch) continue;
      TracedWork& total = copies[work.name];
      total.count += work.count;
      total.bytes += work.bytes;
      total.nanoseconds += work.nanoseconds;
    }
    graph_launches += process.graph_launches;
    jit.compilations += process.jit.compilations;
    jit.cache_hits += process.jit.cache_hits;
    jit.nanoseconds += process.jit.nanoseconds;
    if (!process.jit.cache_path.empty()) cache = &process.jit;
  }
  std::vector<std::string> lines;
  if (any_of(trace.processes, &TracedProcess::sampled))
    lines.emplace_back(
        "timing: the start only, so ~ marks an estimate, and later copies are left out");
  for (const auto& [name, total] : copies)
    lines.push_back(fmt::format("{}: {}, {} in {}", name, counted(total.count, "time"),
                                size_text(total.bytes), elapsed_text(total.nanoseconds)));
  if (graph_launches > 0)
    lines.push_back("graphs: " + counted(graph_launches, "launch", "launches"));
  if (jit.compilations + jit.cache_hits > 0)
    lines.push_back(fmt::format("JIT: {} compiled and {} from the cache, in {}",
                                with_commas(jit.compilations), with_commas(jit.cache_hits),
                                elapsed_text(jit.nanoseconds)));
  if (cache != nullptr)
    lines.push_back(fmt::format("JIT cache: {} of {} used, in {}", size_text(cache->cache_size),
                                size_text(cache->cache_limit), cache->cache_path));
  size_t used = 0;
  size_t modules = 0;
  for (const TracedFile& file : trace.files) used += file.used.size(), modules += file.modules;
  if (modules > 0)
    lines.push_back(fmt::format("modules: {} used, of {} in {}", with_commas(used),
                                with_commas(modules), counted(trace.files.size(), "file")));
  return lines;
}

Json kernel_total_json(const KernelTotal& kernel) {
  Json json{{"name", kernel.name}, {"runs", kernel.count}, {"in_graphs", kernel.in_graphs}};
  json["seconds"] = kernel.block ? Json(kernel.nanoseconds / 1e9) : Json();
  json["estimated"] = kernel.estimated;
  json["occupancy"] = kernel.occupancy ? Json(kernel.occupancy->fraction) : Json();
  return json;
}

}  // namespace

Report trace_report(Trace recorded, const Catalog& catalog, bool all) {
  const auto trace = std::make_shared<const Trace>(std::move(recorded));
  const std::vector<KernelTotal> kernels = kernel_totals(*trace, catalog);
  Report report{.command = "trace", .findings = call_findings(*trace, catalog, all)};
  append(report.findings, process_findings(*trace, catalog));

  report.blocks.emplace_back(
      Paragraph{.text = headline(*trace, catalog), .lines = totals_lines(*trace)});
  if (!kernels.empty())
    report.blocks.emplace_back(kernel_table(kernels, all ? kernels.size() : usual_rows));
  if (Table libraries = library_table(*trace); !libraries.rows.empty())
    report.blocks.emplace_back(std::move(libraries));
  report.add_to_page = [kernels](std::vector<Block>& blocks) {
    Bars bars{"Time on the GPU"};
    for (const KernelTotal& kernel : kernels)
      if (kernel.nanoseconds > 0 && bars.bars.size() < usual_rows)
        bars.bars.push_back({shortened(kernel_label(kernel.name), longest_kernel_name),
                             kernel.nanoseconds / 1e9, elapsed_text(kernel.nanoseconds)});
    if (!bars.bars.empty()) blocks.emplace_back(std::move(bars));
  };
  report.add_json = [trace, kernels](Json& json) {
    json["status"] = trace->ending.status();
    json["kernels"] = map_to(kernels, kernel_total_json);
    json["trace"] = trace_json(*trace);
  };
  return report;
}

}  // namespace cuvet
