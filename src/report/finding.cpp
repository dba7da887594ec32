#include "report/finding.h"

#include "base/lists.h"
#include "base/text.h"

namespace cuvet {
namespace {

std::string with_lines(std::string first, const std::vector<std::string>& lines) {
  for (const std::string& line : lines) first.append("\n").append(line);
  return first;
}

// A pattern may start at any folder of the path.
bool path_matches(const std::string& glob, const std::string& path) {
  return glob_match(glob, path) || glob_match("*/" + glob, path);
}

}  // namespace

std::string Finding::full_message() const { return with_lines(message, evidence); }
std::string Finding::full_fix() const { return with_lines(fix, commands); }

Ignore Ignore::parse(Rulebook rules, const std::string& text) {
  const size_t colon = text.find(':');
  return {&find_rule(rules, text.substr(0, colon)),
          colon == text.npos ? "" : text.substr(colon + 1)};
}

void drop_ignored(std::vector<Finding>& findings, const std::vector<Ignore>& ignores) {
  std::vector<Finding> kept;
  for (Finding& finding : findings) {
    const auto silences = [&](const Ignore& ignore) {
      if (ignore.rule != finding.rule) return false;
      const size_t removed = std::erase_if(
          finding.paths, [&](const std::string& path) { return path_matches(ignore.glob, path); });
      return ignore.glob.empty() || (removed > 0 && finding.paths.empty());
    };
    if (!any_of(ignores, silences)) kept.push_back(std::move(finding));
  }
  findings = std::move(kept);
}

void sort_findings(std::vector<Finding>& findings) {
  sort_by(findings, [](const Finding& finding) { return -static_cast<int>(finding.severity); });
}

}  // namespace cuvet
