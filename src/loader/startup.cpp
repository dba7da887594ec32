#include "loader/startup.h"

#include <numeric>
#include "base/lists.h"
#include "base/path.h"
#include "base/text.h"
#include "loader/opened_libraries.h"
#include "loader/twins.h"
#include "package/python_site.h"

namespace cuvet {
namespace {

constexpr const char* libcuda_name = "libcuda.so.1";

bool is_cuda_name(const Software& software, std::string_view name) {
  return software.component_of(name) != nullptr || software.is("driver_library", name);
}

// Its process may hold more: what its package imported before.
std::vector<size_t> objects_of(const Startup& startup) {
  std::vector<size_t> all;
  for (const Step& step : startup.steps) append(all, step.load.closure);
  return all;
}

// The CUDA runtime opens the driver by name, whoever links it.
std::optional<Candidate> find_libcuda(const Startup& startup) {
  const Process& process = startup.process;
  if (const auto loaded = process.find_loaded(libcuda_name)) return process.objects()[*loaded].file;
  for (const size_t i : objects_of(startup)) {
    const Object& object = process.objects()[i];
    const auto& runtime = object.binary().contents.runtime;
    if (runtime &&
        (runtime->source != Runtime::Source::soname || object.name().starts_with("libcudart")))
      return process.search(libcuda_name, i);
  }
  return std::nullopt;
}

bool reaches_cuda(const Startup& startup) {
  const Software& software = startup.process.system().software();
  return any_of(objects_of(startup), [&](size_t index) {
    const Object& object = startup.object(index);
    const Contents& contents = object.binary().contents;
    if (object.preloaded) return false;
    return !contents.fatbins.empty() || contents.runtime || is_cuda_name(software, object.name()) ||
           any_of(contents.linkage.needed,
                  [&](const auto& name) { return is_cuda_name(software, name); });
  });
}

void load_plugin_hosts(Startup& startup) {
  const System& system = startup.process.system();
  const EntryPoint& entry = startup.entry;
  const std::string folder(parent_path(entry.path));
  for (const PluginHost& host : system.software().plugin_hosts()) {
    const bool by_need = !entry.site.empty() &&
                         any_of(entry.binary->contents.linkage.needed,
                                [&](const auto& name) { return matches_any(host.needing, name); });
    if (!by_need && !matches_any(host.named, file_name(entry.path))) continue;
    if (host.search_beside) startup.process.assume_folders({folder});
    for (const bool global : {true, false})
      for (const std::string& pattern : global ? host.global : host.local)
        for (const std::string& path :
             system.inventory().tree().matching(join_path(by_need ? entry.site : folder, pattern)))
          if (const Binary* binary = system.probe(path);
              binary != nullptr && binary != entry.binary && startup.process.suits(*binary))
            startup.steps.push_back(
                {startup.process.open(Candidate{path, binary, Via::path}, std::nullopt, global)});
  }
}

}  // namespace

bool Startup::loads_at_start(size_t index) const {
  return steps.size() == own_step + 1 || index < steps[own_step + 1].load.first_new;
}

Startup start_interpreter(const System& system, const std::string& interpreter, uint16_t machine) {
  Startup startup{{}, Process(system, machine)};
  const Binary* host = interpreter.empty() ? nullptr : system.probe(interpreter);
  if (host != nullptr && host->contents.format != Format::executable) host = nullptr;
  if (host != nullptr && host->contents.machine != machine)
    startup.wrong_host = std::exchange(host, nullptr);
  startup.process.start(host);
  return startup;
}

const Step& open_entry(Startup& startup, const EntryPoint& entry, bool global) {
  startup.entry = entry;
  load_plugin_hosts(startup);
  startup.own_step = startup.steps.size();
  startup.steps.push_back(
      {startup.process.open(Candidate{entry.path, entry.binary, Via::path}, std::nullopt, global)});
  return startup.steps.back();
}

void finish_startup(Startup& startup, std::vector<size_t> openers) {
  follow_edges(startup, std::move(openers));
  startup.uses_cuda = reaches_cuda(startup);
  startup.libcuda = find_libcuda(startup);
}

Startup startup(const System& system, const EntryPoint& entry) {
  const uint16_t machine = entry.binary->contents.machine;
  const bool is_program = entry.kind == EntryPoint::Kind::program;
  const std::string python =
      entry.site.empty() ? "" : interpreter_of(system.inventory().tree(), entry.site);
  Startup startup = is_program ? Startup{entry, Process(system, machine)}
                               : start_interpreter(system, python, machine);
  Process& process = startup.process;
  if (!entry.site.empty() && (!is_program || !entry.named))
    process.assume_folders(system.library_folders(entry.site));
  // Whoever uses a folder of libraries puts it on the search path, and for a backend in a folder
  // such as cuda_v12/, the one above too.
  if (const std::string folder(parent_path(entry.path));
      entry.kind == EntryPoint::Kind::library && !entry.named) {
    process.assume_folders({folder});
    if (has_twin_mark("/" + std::string(file_name(folder))))
      process.assume_folders({std::string(parent_path(folder))});
  }
  if (is_program)
    startup.steps.push_back({process.start(entry.binary)});
  else
    open_entry(startup, entry, false);

  std::vector<size_t> everything(process.objects().size());
  std::iota(everything.begin(), everything.end(), size_t{0});
  finish_startup(startup, std::move(everything));
  return startup;
}

void bind_symbols(Startup& startup) {
  for (Step& step : startup.steps) step.binding = bind(startup.process, step.load);
}

}  // namespace cuvet
