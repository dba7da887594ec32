#include "loader/startup.h"

#include "base/lists.h"
#include "base/path.h"
#include "base/text.h"
#include "package/python_site.h"

namespace cuvet {
namespace {

constexpr const char* libcuda_name = "libcuda.so.1";

bool is_cuda_name(const Software& software, std::string_view name) {
  return software.component_of(name) != nullptr || software.is("driver_library", name);
}

bool opens(const Object& object, const OpenedLibraries& edge) {
  return glob_match(edge.by, std::string(object.name())) ||
         glob_match("*/" + edge.by, object.file.path);
}

// The CUDA runtime opens the driver by name, whoever links it.
std::optional<Candidate> find_libcuda(const Process& process) {
  if (const auto loaded = process.find_loaded(libcuda_name)) return process.objects()[*loaded].file;
  for (size_t i = 0; i < process.objects().size(); ++i) {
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
  return any_of(startup.process.objects(), [&](const Object& object) {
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

void follow_edge(Startup& startup, size_t opener, const OpenedLibraries& edge, std::string name) {
  const System& system = startup.process.system();
  Process& process = startup.process;
  const Binary& binary = startup.object(opener).binary();
  const std::string folder(parent_path(startup.object(opener).file.path));
  const auto same_library = [&](const std::string& needed) {
    return library_stem(needed) == library_stem(name);
  };
  if (any_of(binary.contents.linkage.needed, same_library)) return;
  if (contains(name, "{release}")) {
    const auto release = BinaryFacts(binary).compiler_release();
    if (!release) return;
    name = replace_all(name, "{release}", to_string(*release));
  }

  const std::string evidence =
      edge.evidence.empty() ? replace_all(library_stem(name), "*", "") : edge.evidence;
  const bool confirmed =
      edge.need >= OpenedLibraries::Need::optional || BinaryFacts(binary).mentions(evidence);
  const auto add_step = [&](Load load) {
    startup.steps.push_back({.load = std::move(load), .edge = &edge, .confirmed = confirmed});
  };
  if (!edge.beside) {
    if (process.find_loaded(name)) return;
    // Without evidence, a library of the system's is no business of this opener's.
    const auto found = process.search(name, opener);
    if (found && !confirmed && found->via >= Via::cache && found->binary->outside) return;
    if (found) return add_step(process.open(name, opener, edge.global));
  }
  bool any = false;
  for (const std::string& path : system.inventory().tree().matching(join_path(folder, name))) {
    const Binary* sibling = system.probe(path);
    if (sibling == nullptr || !process.suits(*sibling)) continue;
    add_step(process.open(Candidate{path, sibling, Via::beside}, opener, edge.global));
    any = true;
  }
  if (!any) add_step({.first_new = process.objects().size(), .unfound = {{name, opener}}});
}

void follow_edges(Startup& startup) {
  const System& system = startup.process.system();
  const auto follow = [&](size_t index, bool backends) {
    for (const OpenedLibraries& edge : system.software().opened())
      if ((edge.need == OpenedLibraries::Need::backend) == backends &&
          opens(startup.object(index), edge))
        for (const std::string& name : edge.names) follow_edge(startup, index, edge, name);
  };
  // The list of objects grows as edges are followed. Backends come last: one that cannot load
  // must not seem to be the reason why other libraries are there.
  const std::vector<Object>& objects = startup.process.objects();
  for (size_t plain = 0, with_backends = 0; with_backends < objects.size();) {
    if (plain < objects.size())
      follow(plain++, false);
    else
      follow(with_backends++, true);
  }
}

}  // namespace

bool Startup::loads_at_start(size_t index) const {
  return steps.size() == own_step + 1 || index < steps[own_step + 1].load.first_new;
}

Startup startup(const System& system, const EntryPoint& entry) {
  const uint16_t machine = entry.binary->contents.machine;
  Startup startup{entry, Process(system, machine)};
  Process& process = startup.process;
  const bool is_program = entry.kind == EntryPoint::Kind::program;
  if (!entry.site.empty() && (!is_program || !entry.named))
    process.assume_folders(system.library_folders(entry.site));

  if (is_program) {
    startup.steps.push_back({process.start(entry.binary)});
  } else {
    const std::string python =
        entry.site.empty() ? "" : interpreter_of(system.inventory().tree(), entry.site);
    const Binary* host = python.empty() ? nullptr : system.probe(python);
    if (host != nullptr && host->contents.format != Format::executable) host = nullptr;
    if (host != nullptr && host->contents.machine != machine)
      startup.wrong_host = std::exchange(host, nullptr);
    process.start(host);
    // Whoever uses a folder of libraries puts it on the search path.
    if (entry.kind == EntryPoint::Kind::library && !entry.named)
      process.assume_folders({std::string(parent_path(entry.path))});
    load_plugin_hosts(startup);
    startup.own_step = startup.steps.size();
    startup.steps.push_back(
        {process.open(Candidate{entry.path, entry.binary, Via::path}, std::nullopt)});
  }
  follow_edges(startup);
  startup.uses_cuda = reaches_cuda(startup);
  startup.libcuda = find_libcuda(process);
  return startup;
}

void bind_symbols(Startup& startup) {
  for (Step& step : startup.steps) step.binding = bind(startup.process, step.load);
}

}  // namespace cuvet
