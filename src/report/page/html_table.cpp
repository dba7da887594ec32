// A browser takes seconds to lay out 40,000 rows, and no time to read them as text. So only a
// table's first rows are markup. All of them follow in a <template>, a line for each and a tab
// between cells, for page.js to sort, filter and show as they are scrolled to. A cell there is the
// number of its tone, then its text.

#include <fmt/format.h>

#include "base/lists.h"
#include "base/prose.h"
#include "report/page/markup.h"

namespace cuvet {
namespace {

constexpr size_t most_rows_in_markup = 100;
constexpr size_t longest_unwrapped_cell = 48;

std::vector<std::string_view> column_classes(const Table& table) {
  auto classes = map_to(table.columns, [](const Column& c) {
    return std::string_view(c.numeric ? "number" : "word");
  });
  for (const auto& row : table.rows)
    for (size_t i = 0; i < row.size(); ++i)
      if (row[i].text.size() > longest_unwrapped_cell) classes.at(i) = "long";
  return classes;
}

const Cell& cell_at(const std::vector<Cell>& row, size_t column) {
  static const Cell empty;
  return column < row.size() && !row[column].text.empty() ? row[column] : empty;
}

}  // namespace

std::string html_table(const Table& table) {
  constexpr std::string_view tones[] = {"plain", "faint", "strong", "good", "caution", "bad"};
  const std::vector<std::string_view> classes = column_classes(table);
  const bool headed = any_of(table.columns, [](const Column& c) { return !c.title.empty(); });
  std::string out = fmt::format(R"(<div class="scroll" tabindex="0"><table><thead{}><tr>)",
                                headed ? "" : " hidden");
  const auto to_out = std::back_inserter(out);
  for (size_t i = 0; i < classes.size(); ++i)
    fmt::format_to(to_out, R"(<th class="{}">{}</th>)", classes[i],
                   html_text(table.columns[i].title));
  out += "</tr></thead><tbody>\n";

  const size_t shown = std::min(table.rows.size(), most_rows_in_markup);
  for (const auto& row : std::span(table.rows).first(shown)) {
    out += "<tr>";
    for (size_t i = 0; i < classes.size(); ++i) {
      const Cell& cell = cell_at(row, i);
      fmt::format_to(to_out, R"(<td class="{} {}"><span>{}</span></td>)", classes[i],
                     tones[static_cast<int>(cell.tone)], html_text(cell.text));
    }
    out += "</tr>\n";
  }
  out += "</tbody></table></div>";
  if (shown < table.rows.size())
    fmt::format_to(to_out, "<noscript><p>Without scripts, {} left out.</p></noscript>",
                   counted(table.rows.size() - shown, "row is", "rows are"));
  if (table.rows.size() < 2) return out;

  out += "<template>";
  for (const auto& row : table.rows) {
    for (size_t i = 0; i < classes.size(); ++i) {
      const Cell& cell = cell_at(row, i);
      out += static_cast<char>('0' + static_cast<int>(cell.tone));
      out += html_text(cell.text);
      out += i + 1 < classes.size() ? '\t' : '\n';
    }
  }
  out += "</template>";
  return out;
}

}  // namespace cuvet
