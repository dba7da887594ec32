#include "base/encoding.h"
#include "base/lists.h"
#include "base/path.h"
#include "base/prose.h"
#include "commands/check/install_report.h"
#include "commands/pin/pin.h"
#include "commands/pin/rules.h"
#include "text/json.h"

namespace cuvet {
namespace {

constexpr std::string_view cdi_kind = "cuvet.local/cuda";

std::string cdi_name(const Pin& pin) {
  return pin.chosen[0].cuda.major != 0 ? "cuda-" + to_string(pin.chosen[0].cuda) : "cuda";
}

std::string path_in(const Trial& trial, const std::string& name) {
  const PinnedLibrary* library = lookup(trial.libraries, name);
  return library != nullptr ? library->path : "";
}

std::set<std::string> library_names(const Pin& pin) {
  std::set<std::string> names;
  for (const Trial* trial : {&pin.before, &pin.after})
    for (const auto& [name, library] : trial->libraries) names.insert(name);
  return names;
}

Cell outcome_cell(const Trial& trial) {
  return trial.verdict == Verdict::no_gpu_code ? Cell("loads", Tone::good)
                                               : verdict_cell(trial.verdict);
}

Table before_and_after(const Pin& pin) {
  Table table{.columns = {{}, {"before"}, {"after"}}};
  const auto cell = [](const Trial& trial, const std::string& name) -> Cell {
    if (!trial.libraries.contains(name)) return {"-", Tone::faint};
    return path_in(trial, name).empty() ? Cell("not found", Tone::bad)
                                        : Cell(rooted_path(parent_path(path_in(trial, name))));
  };
  for (const std::string& name : library_names(pin))
    table.rows.push_back({name, cell(pin.before, name), cell(pin.after, name)});
  table.rows.push_back(
      {{"verdict", Tone::strong}, outcome_cell(pin.before), outcome_cell(pin.after)});
  return table;
}

Table installed_sets(const Pin& pin) {
  Table table{.columns = {{"installed"}, {"CUDA"}, {}}};
  for (const LibrarySet& set : pin.installed)
    table.rows.push_back(
        {set.name,
         set.cuda.major != 0 ? to_string(set.cuda) : "",
         {pin.after.works() && has(map_to(pin.chosen, &LibrarySet::folders), set.folders) ? "chosen"
                                                                                          : "",
          Tone::good}});
  return table;
}

void add_pin_json(const Pin& pin, Json& json) {
  json["sets"] = map_to(pin.installed, [&](const LibrarySet& set) {
    return Json{{"name", set.name},
                {"cuda", set.cuda.major != 0 ? Json(set.cuda) : Json()},
                {"folders", set.folders},
                {"chosen", has(map_to(pin.chosen, &LibrarySet::folders), set.folders)}};
  });
  json["verdict_before"] = to_string(pin.before.verdict);
  json["verdict_after"] = to_string(pin.after.verdict);
  json["library_path"] = pin.library_path;
  json["libraries"] = map_to(library_names(pin), [&](const std::string& name) {
    const auto path = [&](const Trial& trial) {
      return path_in(trial, name).empty() ? Json() : Json(path_in(trial, name));
    };
    return Json{{"name", name}, {"before", path(pin.before)}, {"after", path(pin.after)}};
  });
}

}  // namespace

std::string export_line(const Pin& pin) {
  return "export LD_LIBRARY_PATH=" + shell_quote(pin.library_path);
}

std::string cdi_device(const Pin& pin) { return fmt::format("{}={}", cdi_kind, cdi_name(pin)); }

std::string cdi_spec(const Pin& pin) {
  const std::string folder = "/opt/cuvet/" + cdi_name(pin);
  Json mounts = Json::array();
  for (const auto& [name, library] : pin.after.libraries)
    if (!library.path.empty())
      mounts.push_back({{"hostPath", library.real_path},
                        {"containerPath", join_path(folder, name)},
                        {"options", Json::array({"ro", "nosuid", "nodev", "bind"})}});
  // A spec can only replace the variable, so the folders that NVIDIA's images put in it follow.
  const Json env = Json::array(
      {fmt::format("LD_LIBRARY_PATH={}:/usr/local/nvidia/lib:/usr/local/nvidia/lib64", folder)});
  const Json device{{"name", cdi_name(pin)},
                    {"containerEdits", {{"env", env}, {"mounts", mounts}}}};
  return json_text(
      {{"cdiVersion", "0.5.0"}, {"kind", cdi_kind}, {"devices", Json::array({device})}});
}

Report pin_report(const PinOptions& options, const Pin& pin) {
  Report report{.command = "pin", .add_json = [pin](Json& json) { add_pin_json(pin, json); }};
  if (!pin.installed.empty()) report.blocks.emplace_back(installed_sets(pin));
  report.blocks.emplace_back(before_and_after(pin));
  if (pin.chosen.empty() || !pin.after.works())
    report.findings.push_back(
        {.rule = &rule::no_consistent_set,
         .paths = {options.program},
         .message =
             "No installed set of CUDA libraries makes it work this way, so nothing was pinned.",
         .fix = "install the libraries that it was built for, and name their folder with --from"});
  else if (!pin.done.empty())
    report.blocks.emplace_back(Paragraph{.text = pin.done});
  else
    report.blocks.emplace_back(
        Paragraph{"To make it stick",
                  "Use --rpath, --runpath or --cdi, give a command after --, or set:",
                  {export_line(pin)}});
  append(report.findings, filtered(pin.after.result->findings,
                                   [](const Finding& f) { return f.severity > Severity::note; }));
  return report;
}

}  // namespace cuvet
