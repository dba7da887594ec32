#include "commands/check/install_report.h"

#include "base/lists.h"
#include "base/path.h"
#include "base/prose.h"
#include "base/soname.h"
#include "base/text.h"
#include "commands/check/package_report.h"
#include "text/json.h"

namespace cuvet {
namespace {

struct StackRow {
  const Component* component;
  std::string version;
  bool outside = false;
};

std::vector<StackRow> stack_of(const CheckResult& result) {
  std::vector<StackRow> rows;
  for (size_t input = 0; input < result.installs.size(); ++input) {
    const Install& install = result.installs[input];
    for (const Component& component : install.system().software().components()) {
      const Subject* file = first_where(result.subjects, [&](const Subject& subject) {
        return subject.input == input && subject.component == &component && subject.reached &&
               subject.binary.contents.format == Format::shared_library;
      });
      const StackRow row{&component,
                         version_of(component, file != nullptr ? &file->binary : nullptr, install),
                         file != nullptr && file->binary.outside};
      const bool installed =
          component.framework && !row.version.empty() && install.is_environment();
      const auto same = [&](const StackRow& other) {
        return other.component == &component && other.version == row.version;
      };
      if ((file != nullptr || installed) && !any_of(rows, same)) rows.push_back(row);
    }
  }
  return rows;
}

// A component without GPU code works if nothing stops it.
Verdict component_verdict(const TargetResult& target, const Component* component) {
  const Verdict* verdict = lookup(target.components, component);
  if (target.verdict == Verdict::unsupported) return target.verdict;
  return verdict != nullptr ? std::max(*verdict, Verdict::runs) : Verdict::runs;
}

// "runs", or "fails on sm_70; jit on sm_100 with 570".
Cell feature_cell(const CheckResult& result, const Component* component) {
  std::map<Verdict, std::map<Arch, std::vector<std::string>>, std::greater<>> hit;
  std::map<Arch, size_t> judged;
  for (size_t i = 0; i < result.targets.size(); ++i) {
    const Verdict verdict = component_verdict(result.targets[i], component);
    const Target& target = result.options.targets[i];
    if (verdict == Verdict::unsupported) continue;
    ++judged[target.gpu.arch];
    hit[verdict][target.gpu.arch].push_back(target.driver.name);
  }
  if (hit.size() <= 1) return verdict_cell(hit.empty() ? Verdict::unsupported : hit.begin()->first);
  hit.erase(Verdict::runs);
  const auto phrase = [&](const auto& entry) {
    const auto place = [&](const auto& gpu) {
      return to_string(gpu.first) +
             (gpu.second.size() < judged[gpu.first] ? " with " + joined(gpu.second, "/") : "");
    };
    return fmt::format("{} on {}", to_string(entry.first), listed(map_to(entry.second, place), 3));
  };
  return {joined(map_to(hit, phrase), "; "), verdict_cell(hit.begin()->first).tone};
}

Table stack_table(const CheckResult& result, const std::vector<StackRow>& rows) {
  Table table{.columns = {{}, {}, {}, {}}};
  for (const StackRow& row : rows) {
    const Cell verdict = result.options.survey ? Cell() : feature_cell(result, row.component);
    // An optional component is worth a line only if something is wrong with it.
    if (row.component->optional && verdict.tone <= Tone::good) continue;
    table.rows.push_back({{row.component->name, Tone::strong},
                          row.version,
                          {row.component->feature, Tone::faint},
                          verdict});
  }
  return table;
}

// One file that a library's name could lead to.
struct Copy {
  std::string name;
  std::string needed_by;
  std::string path;
  std::string rule;
  std::string outcome;
  bool outside = false;

  bool operator==(const Copy&) const = default;
};

void add_copies(const Startup& startup, const std::string& name, std::optional<size_t> asker,
                const Object* winner, std::vector<std::vector<Copy>>& choices) {
  const std::string needed_by(asker ? startup.object(*asker).name() : "");
  std::vector<Copy> copies;
  std::set<const Binary*> seen;
  const auto add = [&](const Binary& binary, const std::string& rule, const char* outcome) {
    if (seen.insert(&binary).second)
      copies.push_back({name, needed_by, binary.path, rule, outcome, binary.outside});
  };
  if (winner != nullptr) add(winner->binary(), describe_rule(winner->file), "wins");
  for (const Candidate& other : startup.process.candidates(name, asker))
    add(*other.binary, describe_rule(other),
        startup.process.suits(*other.binary) ? "loses" : "is not for this processor");
  for (const Binary* binary : startup.process.system().inventory().binaries())
    if (any_of(binary->names, [&](const std::string& path) { return file_name(path) == name; }))
      add(*binary, "", "is not on the search path");
  if (winner == nullptr) {
    const bool of_driver = startup.process.system().software().is("driver_library", name);
    copies.insert(copies.begin(),
                  {name, needed_by, "", "", of_driver ? "comes with the driver" : "none is found"});
  }
  // Many entry points make the same choice.
  if (!any_of(choices, [&](const auto& other) {
        return other[0].name == name && other[0].path == copies[0].path;
      }))
    choices.push_back(std::move(copies));
}

std::vector<Copy> copies_of(const CheckResult& result, const std::string& typed) {
  const std::string wanted = lower_case(file_name(typed));
  const auto is_meant = [&](std::string_view name) {
    const std::string lower = lower_case(file_name(name)) + ".";
    return lower.starts_with(wanted + ".") || lower.starts_with("lib" + wanted + ".");
  };
  std::vector<std::vector<Copy>> choices;
  for (const Install& install : result.installs) {
    for (const Startup& startup : install.startups()) {
      for (const Object& object : startup.process.objects()) {
        const std::string name =
            object.names.empty() ? std::string(object.name()) : object.names[0];
        if (is_meant(name) && &object.binary() != startup.entry.binary)
          add_copies(startup, name, object.asker, &object, choices);
      }
      for (const Step& step : startup.steps)
        for (const Unfound& unfound : step.load.unfound)
          if (is_meant(unfound.name))
            add_copies(startup, unfound.name, unfound.asker, nullptr, choices);
    }
  }
  std::vector<Copy> all;
  for (const auto& copies : choices) append(all, copies);
  return all;
}

Block why_block(const CheckResult& result, const std::string& library) {
  const std::vector<Copy> copies = copies_of(result, library);
  if (copies.empty())
    return Paragraph{.text = fmt::format("Nothing that was checked asks for {}.", library)};
  Table table{"Which " + library + " is loaded",
              {{"name"}, {"asked for by"}, {}, {"copy"}, {"found through"}}};
  for (const Copy& copy : copies)
    table.rows.push_back({copy.name,
                          copy.needed_by,
                          {copy.outcome, copy.outcome == "wins" ? Tone::good : Tone::faint},
                          copy.outside ? copy.path + " (outside the input)" : copy.path,
                          copy.rule});
  return table;
}

Json entry_point_json(const Startup& startup) {
  constexpr std::string_view kinds[] = {"program", "module", "library"};
  constexpr std::string_view timings[] = {"certain", "guarded", "later"};
  const GpuPackage* package = startup.entry.package;
  Json libraries = Json::array();
  for (size_t i = 0; i < startup.process.objects().size(); ++i) {
    // The process of a package also holds all that was imported before.
    if (package != nullptr && package->modules != nullptr &&
        !any_of(startup.steps, [&](const Step& step) { return has(step.load.closure, i); }))
      continue;
    const Object& object = startup.object(i);
    libraries.push_back({{"name", object.name()},
                         {"path", object.binary().path},
                         {"found_through", describe_rule(object.file)},
                         {"outside", object.binary().outside},
                         {"on_demand", !startup.loads_at_start(i)}});
  }
  return {{"path", startup.entry.binary->path},
          {"kind", kinds[static_cast<int>(startup.entry.kind)]},
          {"package", package != nullptr ? Json(package->name()) : Json()},
          {"loaded", timings[static_cast<int>(startup.entry.timing)]},
          {"libraries", libraries}};
}

}  // namespace

// Packages know a framework's version. A library's own file name is the better witness, if it has
// the whole version: another copy than the packaged one may be the one loaded.
std::string version_of(const Component& component, const Binary* library, const Install& install) {
  std::string from_name(library != nullptr ? soname_suffix(library->real_path) : "");
  const GpuPackage* holder = library != nullptr ? install.package_holding(*library) : nullptr;
  if (holder != nullptr && matches_any(component.packages, holder->name()) &&
      !holder->installed->version.empty())
    return holder->installed->version;
  if (library != nullptr &&
      (library->outside || (!component.framework && contains(from_name, "."))))
    return from_name;
  for (const Environment& environment : install.environments())
    for (const InstalledPackage& package : environment.packages())
      if (matches_any(component.packages, package.name) && !package.version.empty())
        return package.version;
  return from_name;
}

Cell verdict_cell(Verdict verdict) {
  constexpr Tone tones[] = {Tone::faint,   Tone::good, Tone::good, Tone::caution,
                            Tone::caution, Tone::bad,  Tone::faint};
  return {std::string(to_string(verdict)), tones[static_cast<int>(verdict)]};
}

void add_install_blocks(const CheckResult& result, Report& report) {
  if (has_package_rows(result) && !result.options.survey)
    add_package_blocks(result, report);
  else if (Table stack = stack_table(result, stack_of(result)); stack.rows.size() > 1)
    report.blocks.emplace_back(std::move(stack));
  std::vector<std::string> outside;
  for (const Subject& subject : result.subjects)
    if (subject.binary.outside && subject.binary.names.empty())
      outside.push_back(subject.binary.path);
  if (!outside.empty())
    report.blocks.emplace_back(
        Paragraph{.text = fmt::format("From outside the input: {}.", listed(outside, 4))});
  for (const std::string& library : result.options.why)
    report.blocks.push_back(why_block(result, library));
}

void add_install_json(const CheckResult& result, Json& json) {
  json["stack"] = map_to(stack_of(result), [&](const StackRow& row) {
    const auto verdict = [&](const TargetResult& target) {
      return to_string(component_verdict(target, row.component));
    };
    return Json{{"name", row.component->name},
                {"version", row.version.empty() ? Json() : Json(row.version)},
                {"feature", row.component->feature},
                {"outside", row.outside},
                {"verdicts", map_to(result.targets, verdict)}};
  });
  add_package_json(result, json);
  Json& entry_points = json["entry_points"] = Json::array();
  for (const Install& install : result.installs)
    for (const Startup& startup : install.startups())
      entry_points.push_back(entry_point_json(startup));
  if (result.options.why.empty()) return;
  Json& why = json["why"] = Json::array();
  for (const std::string& library : result.options.why)
    for (const Copy& copy : copies_of(result, library))
      why.push_back({{"name", copy.name},
                     {"needed_by", copy.needed_by},
                     {"path", copy.path},
                     {"found_through", copy.rule},
                     {"outcome", copy.outcome},
                     {"outside", copy.outside}});
}

}  // namespace cuvet
