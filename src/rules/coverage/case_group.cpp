#include "rules/coverage/case_group.h"

#include <map>
#include <set>
#include <tuple>

#include "base/lists.h"
#include "base/path.h"
#include "base/prose.h"
#include "loader/gpu_packages.h"

namespace cuvet {
namespace {

// The first case for each distinct value of `member`.
template <class T>
std::vector<const Case*> distinct(const std::vector<const Case*>& cases, T Case::*member) {
  std::set<T> seen;
  return filtered(cases, [&](const Case* one) { return seen.insert(one->*member).second; });
}

// As the user gave them: they lie in one array.
std::vector<const Target*> targets_in_order(const std::vector<const Case*>& cases) {
  auto targets = map_to(distinct(cases, &Case::target), &Case::target);
  std::sort(targets.begin(), targets.end());
  return targets;
}

}  // namespace

std::vector<const Subject*> CaseGroup::subjects() const {
  return map_to(distinct(cases, &Case::subject), &Case::subject);
}

std::vector<Gpu> CaseGroup::gpus() const {
  std::vector<Gpu> gpus;
  for (const Target* target : targets_in_order(cases)) add_once(gpus, target->gpu);
  return gpus;
}

std::string CaseGroup::gpu_names() const { return listed(map_to(gpus(), &Gpu::label)); }

std::string CaseGroup::driver_names() const {
  std::vector<std::string> names;
  for (const Case* one : cases) add_once(names, one->target->driver.name);
  return (names.size() == 1 ? "driver " : "drivers ") + listed(names);
}

std::string CaseGroup::who(std::string_view verb, std::string_view plural_verb) const {
  const std::vector<const Subject*> files = subjects();
  const auto is_named = [](const Subject* file) {
    return file->component != nullptr || file->installed != nullptr;
  };
  if (!all_of(files, is_named))
    return files.size() == 1 ? fmt::format("It {}", verb) : fmt::format("They {}", plural_verb);
  std::vector<std::string> names;
  for (const Subject* file : files)
    add_once(names, file->component != nullptr ? file->component->name : file->installed->name());
  return fmt::format("{} {}", listed(names, files[0]->installed != nullptr ? 4 : 6),
                     names.size() == 1 ? verb : plural_verb);
}

std::string CaseGroup::headline() const {
  constexpr size_t most_features = 3;
  std::vector<std::string> features;
  for (const Subject* file : subjects()) {
    if (!file->reached) return "Nothing that was found loads this. ";
    if (file->component == nullptr) return "";
    add_once(features, file->component->feature);
  }
  if (features.size() > most_features) return "";
  const bool one = features.size() == 1;
  const bool fails = cases[0]->weight() == Verdict::fails;
  return fmt::format("{} {}: ", listed(features),
                     fails ? (one ? "fails" : "fail") : (one ? "is degraded" : "are degraded"));
}

Finding CaseGroup::start(const Rule& rule) const {
  return {.rule = &rule,
          .severity = severity,
          .paths = map_to(subjects(), [](const Subject* file) { return file->binary.path; }),
          .targets = map_to(targets_in_order(cases), &Target::label)};
}

std::vector<std::string> CaseGroup::per_file(
    const std::function<std::string(const Case&)>& line) const {
  const size_t most_lines = cases[0]->subject->installed != nullptr ? 2 : 5;
  const std::vector<const Case*> files = distinct(cases, &Case::subject);
  if (files.size() == 1) return {line(*files[0])};
  auto lines = map_to(files, [&](const Case* one) {
    return fmt::format("{}: {}", file_name(one->subject->binary.path), line(*one));
  });
  cut_short(lines, most_lines);
  return lines;
}

Severity severity_of(const Case& one) {
  if (!one.subject->counts || one.weight() <= Verdict::jit) return Severity::note;
  return one.weight() == Verdict::fails ? Severity::error : Severity::warning;
}

std::vector<CaseGroup> group_cases(
    const std::vector<Case>& cases,
    const std::function<std::optional<std::string>(const Case&)>& cause) {
  // First by file, in the order of the input.
  std::map<std::tuple<const Subject*, std::string, Severity>, size_t> file_index;
  std::vector<std::pair<std::string, CaseGroup>> by_file;
  for (const Case& one : cases) {
    const auto key = cause(one);
    if (!key) continue;
    const auto [entry, is_new] =
        file_index.emplace(std::tuple(one.subject, *key, severity_of(one)), by_file.size());
    if (is_new) by_file.emplace_back(*key, CaseGroup{severity_of(one)});
    by_file[entry->second].second.cases.push_back(&one);
  }

  std::map<std::tuple<std::string, Severity, std::vector<std::string>>, size_t> group_index;
  std::vector<CaseGroup> groups;
  for (const auto& [key, file] : by_file) {
    const auto [entry, is_new] = group_index.emplace(
        std::tuple(key, file.severity, map_to(file.gpus(), &Gpu::name)), groups.size());
    if (is_new) groups.push_back({file.severity});
    append(groups[entry->second].cases, file.cases);
  }
  return groups;
}

std::optional<CaseGroup> note_group(const std::vector<Case>& cases,
                                    const std::function<bool(const Case&)>& test) {
  CaseGroup group{Severity::note};
  for (const Case& one : cases)
    if (test(one)) group.cases.push_back(&one);
  return group.cases.empty() ? std::nullopt : std::optional(group);
}

}  // namespace cuvet
