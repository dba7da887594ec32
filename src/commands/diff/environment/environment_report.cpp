#include "base/lists.h"
#include "base/prose.h"
#include "commands/check/install_report.h"
#include "commands/diff/environment/environment_diff.h"
#include "text/json.h"

namespace cuvet {
namespace {

std::string_view kind_of_change(const PackageChange& package) {
  if (!package.changed()) return "unchanged";
  return !package.old_version ? "added" : !package.new_version ? "removed" : "changed";
}

// Of many changes, it lists those of the packages that were asked for or have GPU code.
void add_package_table(Report& report, const EnvironmentDiff& result) {
  constexpr ptrdiff_t most_minor_rows = 12;
  const bool list_all =
      result.changes->options.list_all ||
      std::ranges::count_if(result.packages, &PackageChange::changed) <= most_minor_rows;
  Table table{.columns = {{"package"}, {"old"}, {"new"}}};
  std::map<std::string_view, size_t> left_out;
  for (const PackageChange& package : result.packages) {
    if (!package.changed() || !(list_all || package.has_gpu_code || !package.required)) {
      ++left_out[kind_of_change(package)];
      continue;
    }
    const std::string old_name = package.old_name == package.name ? "" : package.old_name + " ";
    table.rows.push_back({{package.name, Tone::strong},
                          old_name + package.old_version.value_or("-"),
                          package.new_version.value_or("-")});
  }
  const auto counts = map_to(
      left_out, [](const auto& e) { return fmt::format("{} {}", with_commas(e.second), e.first); });
  const bool any_changed = any_of(result.packages, &PackageChange::changed);
  if (!table.rows.empty()) report.blocks.emplace_back(std::move(table));
  if (!counts.empty())
    report.blocks.emplace_back(
        Paragraph{.text = any_changed ? fmt::format("Packages not listed: {}.", listed(counts))
                                      : "No package changed its version."});
}

Cell side_cell(const TargetResult& judged) {
  Cell cell = verdict_cell(judged.verdict);
  if (judged.oldest_driver) cell.text += ", from driver " + judged.oldest_driver->name;
  return cell;
}

void add_matrix_table(Report& report, const Matrix& matrix) {
  Table table{.columns = {{}, {}, {"old"}, {"new"}}};
  std::map<Verdict, std::vector<std::string>> unchanged;
  for (const MatrixCell& cell : matrix.cells()) {
    const Target& target = *cell.target;
    std::vector<Cell> row = gpu_cells(target.gpu);
    if (!target.driver_assumed) row[1].text += ", driver " + target.driver.name;
    append(row, std::vector{side_cell(*cell.before), side_cell(*cell.after)});
    if (cell.changed())
      table.rows.push_back(std::move(row));
    else
      add_once(unchanged[cell.after->verdict],
               target.gpu.name + (target.driver_assumed ? "" : " with " + target.driver.name));
  }
  const char* opening = table.rows.empty() ? "No verdict changed" : "Unchanged";
  if (!table.rows.empty()) report.blocks.emplace_back(std::move(table));
  const auto parts = map_to(unchanged, [](const auto& entry) {
    return fmt::format("{} on {}", to_string(entry.first), listed(entry.second, 4));
  });
  if (!parts.empty())
    report.blocks.emplace_back(
        Paragraph{.text = fmt::format("{}: {}.", opening, joined(parts, "; "))});
}

Json package_change_json(const PackageChange& package) {
  return {{"name", package.name},
          {"old_name", package.old_name},
          {"old", or_null(package.old_version)},
          {"new", or_null(package.new_version)},
          {"change", kind_of_change(package)}};
}

Json matrix_cell_json(const MatrixCell& cell) {
  const auto side = [](const TargetResult& judged) {
    return Json{{"verdict", to_string(judged.verdict)},
                {"oldest_driver", judged.oldest_driver ? judged.oldest_driver->name : Json()}};
  };
  return {{"gpu", cell.target->gpu.name},       {"arch", cell.target->gpu.arch},
          {"driver", cell.target->driver.name}, {"old", side(*cell.before)},
          {"new", side(*cell.after)},           {"changed", cell.changed()}};
}

}  // namespace

Report environment_report(const std::shared_ptr<const EnvironmentDiff>& result) {
  Report report{.command = "diff", .findings = environment_findings(*result)};
  add_package_table(report, *result);
  add_matrix_table(report, result->matrix);
  if (result->changes->options.host)
    report.blocks.emplace_back(Paragraph{
        .text =
            "Symbols count only where another package uses them. --files compares every file."});
  add_accepted_table(report, *result->changes);
  report.add_json = [result](Json& json) {
    json["packages"] = map_to(result->packages, package_change_json);
    json["targets"] = map_to(result->matrix.cells(), matrix_cell_json);
    add_diff_json(json, *result->changes);
  };
  return report;
}

}  // namespace cuvet
