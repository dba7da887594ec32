#include <fmt/format.h>

#include "base/encoding.h"
#include "base/lists.h"
#include "base/prose.h"
#include "base/text.h"
#include "report/printers.h"
#include "report/tally.h"

namespace cuvet {
namespace {

constexpr size_t most_paths_shown = 4;

class TextPrinter {
 public:
  explicit TextPrinter(const TextStyle& style) : style_(style) {}

  std::string print(const Report& report) {
    for (const Block& block : report.blocks) std::visit([&](const auto& b) { add(b); }, block);
    const std::vector<Finding> shown = shown_findings(report);
    for (const Finding& finding : shown) add(finding);
    add_tally(shown, report.findings.size() - shown.size());
    return std::move(out_);
  }

 private:
  // Everything is printed through here, so nothing from an input reaches the terminal raw.
  void put(std::string_view text, Tone tone = Tone::plain) {
    constexpr std::string_view codes[] = {"", "2", "1", "32", "1;33", "1;31"};
    if (style_.colour && tone != Tone::plain && !text.empty())
      out_ += fmt::format("\x1b[{}m{}\x1b[0m", codes[static_cast<int>(tone)], printable(text));
    else
      out_ += printable(text);
  }

  void end_line() {
    out_.erase(out_.find_last_not_of(' ') + 1);
    out_ += '\n';
  }

  void add_line(size_t indent, std::string_view text, Tone tone = Tone::plain) {
    out_.append(indent, ' ');
    put(text, tone);
    end_line();
  }

  void add_prose(size_t indent, std::string_view text) {
    while (style_.width > indent && text.size() > style_.width - indent) {
      size_t cut = text.rfind(' ', style_.width - indent);
      if (cut == std::string_view::npos) cut = text.find(' ');
      if (cut == std::string_view::npos) break;
      add_line(indent, text.substr(0, cut));
      text.remove_prefix(cut + 1);
    }
    if (!text.empty()) add_line(indent, text);
  }

  void start_block(std::string_view title = {}) {
    if (!out_.empty()) end_line();
    if (!title.empty()) add_line(0, title, Tone::strong);
  }

  void add(const Paragraph& paragraph) {
    start_block(paragraph.title);
    add_prose(paragraph.title.empty() ? 0 : 2, paragraph.text);
    for (const std::string& line : paragraph.lines) add_line(2, line);
  }

  void add(const Plot& plot) { add(Paragraph{plot.title, plot.caption, draw_in_text(plot)}); }
  void add(const Bars& bars) { add(Paragraph{bars.title, bars.caption, draw_in_text(bars)}); }

  void add(const Table& table) {
    start_block(table.title);
    const auto width_of = [](const Cell& cell) { return display_width(printable(cell.text)); };
    const auto header =
        map_to(table.columns, [](const Column& column) { return Cell(column.title, Tone::faint); });
    std::vector<size_t> widths = map_to(header, width_of);
    for (const auto& row : table.rows)
      for (size_t i = 0; i < row.size(); ++i)
        widths.at(i) = std::max(widths.at(i), width_of(row[i]));

    const auto add_row = [&](const std::vector<Cell>& row) {
      for (size_t i = 0; i < row.size(); ++i) {
        const size_t padding = widths[i] - width_of(row[i]);
        out_.append((i == 0 ? 2 : 3) + (table.columns[i].numeric ? padding : 0), ' ');
        put(row[i].text, row[i].tone);
        out_.append(table.columns[i].numeric ? 0 : padding, ' ');
      }
      end_line();
    };
    if (any_of(header, [](const Cell& cell) { return !cell.text.empty(); })) add_row(header);
    for (const auto& row : table.rows) add_row(row);
  }

  void add(const Finding& finding) {
    constexpr Tone tones[] = {Tone::strong, Tone::caution, Tone::bad};
    start_block();
    put(fmt::format("{}[{}]", to_string(finding.severity), finding.rule->id),
        tones[static_cast<int>(finding.severity)]);
    add_line(1, listed_paths(finding.paths, most_paths_shown));
    add_prose(2, finding.message);
    for (const std::string& line : finding.evidence) add_line(4, line);
    if (!finding.fix.empty()) add_prose(2, "fix: " + finding.fix);
    for (const std::string& line : finding.commands) add_line(4, line);
  }

  void add_tally(const std::vector<Finding>& findings, size_t hidden) {
    const auto counts = map_to(count_severities(findings), &SeverityCount::text);
    std::vector<std::string> sentences;
    if (!counts.empty()) sentences.push_back(listed(counts) + ".");
    if (hidden > 0) sentences.push_back(fmt::format("--all shows {}.", counted(hidden, "note")));
    if (!counts.empty()) sentences.emplace_back("`cuvet explain RULE` says more about a rule.");
    if (sentences.empty()) return;
    start_block();
    add_line(0, joined(sentences, " "), Tone::faint);
  }

  TextStyle style_;
  std::string out_;
};

}  // namespace

std::string print_text(const Report& report, const TextStyle& style) {
  return TextPrinter(style).print(report);
}

}  // namespace cuvet
