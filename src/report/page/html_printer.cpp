// One web page that needs no other file. Its policy lets it fetch nothing and run one script.

#include <fmt/format.h>
#include <nettle/base64.h>
#include <nettle/sha2.h>

#include "base/embedded.h"
#include "base/lists.h"
#include "base/prose.h"
#include "report/page/markup.h"
#include "report/printers.h"
#include "report/scale.h"
#include "report/tally.h"

namespace cuvet {

std::span<const EmbeddedFile> embedded_page_files();

namespace {

std::string_view page_file(std::string_view name) {
  return std::ranges::find(embedded_page_files(), name, &EmbeddedFile::name)->content;
}

std::string script_hash(std::string_view script) {
  sha256_ctx hash;
  sha256_init(&hash);
  sha256_update(&hash, script.size(), reinterpret_cast<const uint8_t*>(script.data()));
  uint8_t digest[SHA256_DIGEST_SIZE];
  sha256_digest(&hash, sizeof digest, digest);
  std::string text(BASE64_ENCODE_RAW_LENGTH(sizeof digest), '\0');
  base64_encode_raw(text.data(), sizeof digest, digest);
  return text;
}

std::string html_lines(const std::vector<std::string>& lines, std::string_view name) {
  if (lines.empty()) return "";
  return fmt::format("<pre class=\"{}\">\n{}</pre>", name, joined(map_to(lines, html_text), "\n"));
}

std::string html_card(std::string_view name, std::string_view title, std::string_view content,
                      std::string_view caption = {}) {
  return fmt::format("<section class=\"card {}\"><header>{}</header>{}{}</section>\n", name,
                     html_element("h2", title), content, html_element("p", caption, "caption"));
}

std::string html_of(const Table& table) {
  return html_card("table", table.title, html_table(table));
}

std::string html_of(const Paragraph& paragraph) {
  return fmt::format("<section class=\"prose\">{}{}{}</section>\n",
                     html_element("h2", paragraph.title), html_element("p", paragraph.text),
                     html_lines(paragraph.lines, "lines"));
}

std::string html_of(const Plot& plot, bool wide = true) {
  return html_card(wide ? "plot" : "plot half", plot.title, html_plot(plot, wide), plot.caption);
}

std::string html_of(const Bars& chart) {
  const std::vector<double> shares = shares_of_longest(chart);
  std::string rows;
  for (size_t i = 0; i < shares.size(); ++i)
    rows += fmt::format(
        R"(<dt>{}</dt><dd>{}<span>{}</span></dd>)", html_text(chart.bars[i].label),
        shares[i] > 0 ? fmt::format(R"(<i style="--share:{:.4f}"></i>)", shares[i]) : "",
        html_text(chart.bars[i].text));
  return html_card("bars", chart.title, "<dl>" + rows + "</dl>", chart.caption);
}

bool fits_half(const Block& block) {
  constexpr size_t most_points = 300;
  const Plot* plot = std::get_if<Plot>(&block);
  return plot != nullptr &&
         all_of(plot->series, [](const Series& s) { return s.points.size() <= most_points; });
}

// Two small plots in a row stand side by side.
std::string html_of(const std::vector<Block>& blocks) {
  std::string out;
  for (size_t i = 0; i < blocks.size(); ++i) {
    if (i + 1 < blocks.size() && fits_half(blocks[i]) && fits_half(blocks[i + 1])) {
      out += html_of(std::get<Plot>(blocks[i]), false);
      out += html_of(std::get<Plot>(blocks[++i]), false);
    } else {
      out += std::visit([](const auto& block) { return html_of(block); }, blocks[i]);
    }
  }
  return out;
}

std::string html_list(const std::vector<std::string>& items, std::string_view noun) {
  constexpr size_t most_unfolded = 3;
  if (items.size() <= most_unfolded) return html_element("p", joined(items, "; "), "where");
  return fmt::format(R"(<details class="where">{}{}</details>)",
                     html_element("summary", counted(items.size(), noun)),
                     html_lines(items, "lines"));
}

std::string html_of(const Finding& finding) {
  return fmt::format(
      R"(<article class="card finding {0}"><header><b>{0}</b><a href="#{1}">{1}</a>{2}</header>)"
      "{3}{4}{5}{6}{7}{8}</article>\n",
      to_string(finding.severity), finding.rule->id,
      html_element("span", listed_paths(finding.paths, 3)), html_element("p", finding.message),
      html_lines(finding.evidence, "evidence"), html_element("p", finding.fix, "fix"),
      html_lines(finding.commands, "commands"),
      finding.paths.size() > 3 ? html_list(finding.paths, "path") : "",
      html_list(finding.targets, "target"));
}

std::string html_section(const std::vector<Finding>& findings, std::string_view id,
                         std::string_view title) {
  if (findings.empty()) return "";
  return fmt::format(R"(<section id="{}"><header><h2>{}</h2></header>{}</section>)", id, title,
                     joined(map_to(findings, [](const Finding& f) { return html_of(f); }), ""));
}

std::string html_rules(const std::vector<Finding>& findings) {
  if (findings.empty()) return "";
  std::vector<const Rule*> rules;
  for (const Finding& finding : findings) add_once(rules, finding.rule);
  std::string out = R"(<section id="rules"><h2>About these rules</h2><dl>)";
  for (const Rule* rule : rules)
    out += fmt::format(R"(<dt id="{0}">{0}</dt><dd>{1} {2}</dd>)", rule->id,
                       html_text(rule->summary), html_text(rule->explanation));
  return out + "</dl></section>";
}

// Notes never push the rest down.
std::string html_body(const Report& report, const std::vector<Block>& blocks) {
  const auto is_note = [](const Finding& finding) { return finding.severity == Severity::note; };
  const std::vector<Finding> alarms = filtered(report.findings, std::not_fn(is_note));
  const std::string rules = html_rules(report.findings);
  if (report.heading.empty() || alarms.empty())
    return html_of(blocks) + html_section(report.findings, "findings", "Findings") + rules;
  return html_section(alarms, "findings", "Findings") + html_of(blocks) +
         html_section(filtered(report.findings, is_note), "notes", "Notes") + rules;
}

std::string html_tally(const std::vector<Finding>& findings) {
  std::string out;
  for (const SeverityCount& count : count_severities(findings))
    out += fmt::format(R"(<a class="{}" href="#findings">{}</a>)", to_string(count.severity),
                       count.text);
  return out.empty() ? html_element("span", "no findings", "clean") : out;
}

}  // namespace

std::string print_html(const Report& report) {
  std::vector<Block> blocks = report.blocks;
  if (report.add_to_page) report.add_to_page(blocks);
  const std::string_view script = page_file("page.js");
  return fmt::format(fmt::runtime(page_file("page.html")), fmt::arg("version", CUVET_VERSION),
                     fmt::arg("command", html_text(report.command)),
                     fmt::arg("style", page_file("page.css")), fmt::arg("script", script),
                     fmt::arg("script_hash", script_hash(script)),
                     fmt::arg("tally", html_tally(report.findings)),
                     fmt::arg("heading", html_element("p", report.heading, "faint")),
                     fmt::arg("body", html_body(report, blocks)));
}

}  // namespace cuvet
