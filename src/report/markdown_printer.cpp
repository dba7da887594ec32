// GitHub-flavoured Markdown, for a comment on a pull request.

#include <fmt/format.h>

#include "base/encoding.h"
#include "base/lists.h"
#include "base/prose.h"
#include "base/text.h"
#include "report/printers.h"
#include "report/tally.h"

namespace cuvet {
namespace {

// GitHub refuses a comment of more than 65,536 characters.
constexpr size_t longest_comment = 65000;
constexpr size_t most_markdown_rows = 100;
constexpr size_t most_markdown_paths = 6;

// Text that makes no markup, link or mention.
std::string markdown_text(std::string_view raw) {
  const std::string text = printable(trim(raw));
  std::string out;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    const std::string_view before(text.data(), i);
    const bool starts_list = (i == 0 && (c == '-' || c == '+' || c == '=')) ||
                             ((c == '.' || c == ')') && i < 10 && all_of(before, is_digit));
    if (starts_list || contains("\\`*_[]<>&|~#$", {&c, 1})) out += '\\';
    out += c;
    // A backslash does not stop these three; an empty comment does.
    if (c == '@' || (c == '.' && before.ends_with("www")) || text.compare(i, 3, "://") == 0)
      out += "<!-- -->";
  }
  return out;
}

std::string markdown_code(const std::vector<std::string>& lines) {
  if (lines.empty()) return "";
  const std::string text = joined(map_to(lines, printable), "\n");
  size_t longest = 2;
  size_t run = 0;
  for (const char c : text) longest = std::max(longest, run = c == '`' ? run + 1 : 0);
  return fmt::format("{0}\n{1}\n{0}\n\n", std::string(longest + 1, '`'), text);
}

std::string markdown_prose(std::string_view text) {
  return text.empty() ? "" : markdown_text(text) + "\n\n";
}

std::string markdown_title(std::string_view title) {
  return title.empty() ? "" : "#### " + markdown_prose(title);
}

std::string markdown_of(const Paragraph& paragraph) {
  return markdown_title(paragraph.title) + markdown_prose(paragraph.text) +
         markdown_code(paragraph.lines);
}

std::string markdown_of(const Table& table) {
  const auto row_of = [](const std::vector<std::string>& cells) {
    return "| " + joined(cells, " | ") + " |\n";
  };
  const auto cell_of = [](const Cell& cell) {
    const std::string text = markdown_text(cell.text);
    return cell.tone == Tone::bad && !text.empty() ? "**" + text + "**" : text;
  };
  std::string out = markdown_title(table.title);
  out += row_of(map_to(table.columns, [](const Column& c) { return markdown_text(c.title); }));
  out += row_of(map_to(table.columns,
                       [](const Column& c) { return std::string(c.numeric ? "--:" : "---"); }));
  const size_t shown = std::min(table.rows.size(), most_markdown_rows);
  for (size_t i = 0; i < shown; ++i) out += row_of(map_to(table.rows[i], cell_of));
  if (shown < table.rows.size())
    out += fmt::format("\n{} left out.\n", counted(table.rows.size() - shown, "more row"));
  return out + "\n";
}

// Errors are open, and the rest folded away under their heading.
std::string markdown_of(const Finding& finding) {
  return fmt::format(
      "<details{}><summary><b>{}</b> <code>{}</code></summary>\n\n"
      "{}{}{}{}{}</details>\n\n",
      finding.severity == Severity::error ? " open" : "", to_string(finding.severity),
      finding.rule->id, markdown_prose(listed_paths(finding.paths, most_markdown_paths)),
      markdown_prose(finding.message), markdown_code(finding.evidence),
      markdown_prose(finding.fix.empty() ? "" : "Fix: " + finding.fix),
      markdown_code(finding.commands));
}

template <class Chart>
std::string markdown_of(const Chart& chart) {
  return markdown_of(Paragraph{chart.title, chart.caption, draw_in_text(chart)});
}

std::string markdown_heading(const Report& report) {
  const auto counts = map_to(count_severities(report.findings), &SeverityCount::text);
  return fmt::format("### cuvet {}: {}\n\n", report.command,
                     counts.empty() ? "no findings" : listed(counts));
}

}  // namespace

std::string print_markdown(const Report& report) {
  std::string out = markdown_heading(report);
  size_t left_out = 0;
  const auto add = [&](const std::string& part, size_t room) {
    if (out.size() + part.size() <= room)
      out += part;
    else
      ++left_out;
  };
  // Tables must not crowd out the findings.
  const size_t room_for_blocks = report.findings.empty() ? longest_comment : longest_comment / 2;
  for (const Block& block : report.blocks)
    add(std::visit([](const auto& b) { return markdown_of(b); }, block), room_for_blocks);
  for (const Finding& finding : shown_findings(report)) add(markdown_of(finding), longest_comment);
  if (left_out > 0)
    out += fmt::format("{} did not fit in a comment; `--format text` has everything.\n\n",
                       counted(left_out, "more section"));
  out.pop_back();
  return out;
}

}  // namespace cuvet
