#include "rules/loader/symbol_faults.h"

#include "base/encoding.h"
#include "base/lists.h"
#include "base/path.h"
#include "base/prose.h"
#include "base/text.h"
#include "rules/loader/rules.h"
#include "rules/packages/install_commands.h"
#include "rules/packages/package_faults.h"

namespace cuvet {
namespace {

constexpr size_t most_symbol_lines = 4;

// Why a symbol or version is missing.
struct Cause {
  std::string key;
  std::string explanation;
  std::string fix;
  const Binary* library = nullptr;  // The one that lacks it, where that is known.
  std::vector<std::string> commands;
};

using Offers = std::function<bool(const SymbolTable&)>;

bool holds(const Startup& startup, const Binary& copy, const Offers& offers) {
  const SymbolTable* symbols = startup.process.suits(copy) ? BinaryFacts(copy).symbols() : nullptr;
  return symbols != nullptr && offers(*symbols);
}

std::string asked_name(const Object& object) {
  return object.names.empty() ? std::string(object.name()) : object.names[0];
}

// A copy that the loader passed over, and that has what the winner lacks.
std::optional<Cause> shadowing(const Startup& startup, size_t importer, size_t library,
                               const Offers& offers) {
  const Object& winner = startup.object(library);
  const std::string name = asked_name(winner);
  const std::string key = "shadowed " + winner.binary().path;
  if (const auto own = startup.process.search(name, importer);
      own && own->via != Via::assumed && startup.entry.kind == EntryPoint::Kind::module &&
      winner.asker && holds(startup, *own->binary, offers))
    return Cause{key,
                 fmt::format("It would find {}, but {} has loaded the older {} before.",
                             located(*own->binary), startup.object(*winner.asker).name(),
                             located(winner.binary())),
                 fmt::format("load the newer {} first", name),
                 &winner.binary(),
                 {"export LD_PRELOAD=" + shell_quote(own->binary->real_path)}};
  for (size_t asker = 0; asker < startup.process.objects().size(); ++asker) {
    if (!has(startup.object(asker).linkage().needed, name)) continue;
    for (const Candidate& copy : startup.process.candidates(name, asker))
      if (holds(startup, *copy.binary, offers))
        return Cause{key,
                     fmt::format("{} is shadowed by an older copy: {} is found first, through {}.",
                                 located(*copy.binary), located(winner.binary()),
                                 describe_rule(winner.file)),
                     unshadow_advice(winner.file), &winner.binary()};
  }
  return std::nullopt;
}

// A copy on the search path that has it, and that no link leads to.
std::optional<Cause> lost_link(const Startup& startup, size_t importer, size_t library,
                               const Offers& offers) {
  const System& system = startup.process.system();
  const std::string name = asked_name(startup.object(library));
  for (const std::string& folder : startup.process.search_folders(importer)) {
    if (system.probe(join_path(folder, name)) != nullptr) continue;
    for (const std::string& file : system.names_in(folder)) {
      const Binary* copy =
          file.starts_with(name + ".") ? system.probe(join_path(folder, file)) : nullptr;
      if (copy == nullptr || !holds(startup, *copy, offers)) continue;
      return Cause{"unlinked " + copy->path,
                   fmt::format("{} has it, but has lost the link {}, so {} is loaded.",
                               located(*copy), name, located(startup.object(library).binary())),
                   "restore the link",
                   nullptr,
                   {fmt::format("ln -sf {} {}", shell_quote(file),
                                shell_quote(join_path(parent_path(copy->real_path), name)))}};
    }
  }
  return std::nullopt;
}

std::optional<Cause> better_copy(const Startup& startup, size_t importer, size_t library,
                                 const Offers& offers) {
  const auto cause = shadowing(startup, importer, library, offers);
  return cause ? cause : lost_link(startup, importer, library, offers);
}

Cause too_old(const Object& library) {
  return {"old " + library.binary().path,
          fmt::format("{}, found through {}, is another release than the one built against.",
                      located(library.binary()), describe_rule(library.file)),
          fmt::format("upgrade {} to the release that it was built against", library.name()),
          &library.binary()};
}

std::string qualified_name(std::string_view symbol) {
  return replace_all(short_name(symbol), "[abi:cxx11]", "");
}

class SymbolJudge {
 public:
  SymbolJudge(const Install& install, const LiveStep& live, Faults& faults)
      : install_(install),
        startup_(*live.startup),
        step_(*live.step),
        system_(startup_.process.system()),
        faults_(faults) {}

  void run() {
    for (const MissingVersion& missing : step_.binding.missing_versions) report(missing);
    // A file that lacks hundreds of symbols lacks them for one or two reasons.
    const size_t most_diagnosed = startup_.entry.timing == Timing::certain ? 16 : 2;
    std::map<size_t, size_t> diagnosed;
    for (const Import& import : step_.binding.missing_symbols)
      if (size_t& count = diagnosed[import.importer];
          count < most_diagnosed && !neighbour_supplies(*import.symbol)) {
        ++count;
        report(import);
      }
    for (const Interposed& interposed : step_.binding.interposed) report(interposed);
  }

 private:
  bool is_loose_library() const {
    return startup_.entry.kind == EntryPoint::Kind::library && !startup_.entry.named;
  }

  // A library in a folder may lean on any other file there. One of a package may lean on what the
  // package loads with RTLD_GLOBAL, in ways that are not followed.
  bool neighbour_supplies(const Symbol& symbol) const {
    const auto supplies = [&](const Binary* other) {
      const std::string& soname = other->contents.linkage.soname;
      const auto loaded = soname.empty() ? std::nullopt : startup_.process.find_loaded(soname);
      return (!loaded ||
              (&startup_.object(*loaded).binary() == other && !has(step_.load.scope, *loaded))) &&
             holds(startup_, *other,
                   [&](const SymbolTable& table) { return table.find(symbol.name); });
    };
    const GpuPackage* package = startup_.entry.package;
    if (!symbol.version.empty()) return false;
    if (package == nullptr || package->modules == nullptr)
      return is_loose_library() && any_of(system_.inventory().binaries(), supplies);
    if (!is_loose_library() &&
        !any_of(package->walk.sources, [](const auto& s) { return s.second->loads_globally; }))
      return false;
    return any_of(startup_.process.objects(),
                  [&](const Object& o) { return supplies(&o.binary()); }) ||
           any_of(package->binaries, [&](const auto& file) { return supplies(file.second); });
  }

  // A loose library that has nothing to do with CUDA is most likely some program's plugin.
  Severity severity() const {
    return is_loose_library() && !startup_.uses_cuda ? Severity::note : Severity::error;
  }

  // A program binds most functions at their first call. Python and plugin hosts use RTLD_NOW.
  bool fails_only_when_called() const {
    const Binding& binding = step_.binding;
    const auto is_eager = [](const Symbol* symbol) { return symbol == nullptr || !symbol->lazy; };
    return startup_.entry.kind == EntryPoint::Kind::program && step_.edge == nullptr &&
           system_.variable("LD_BIND_NOW").empty() &&
           !any_of(map_to(binding.missing_symbols, &Import::symbol), is_eager) &&
           !any_of(map_to(binding.missing_versions, &MissingVersion::aborts_on), is_eager);
  }

  void add(const Rule& rule, const Cause& cause, size_t importer, std::string_view item,
           const std::string& error) {
    const Binary& file = startup_.object(importer).binary();
    // A package that was built for another release of its framework is one cause.
    const GpuPackage* own = install_.package_holding(file);
    const GpuPackage* other =
        cause.library != nullptr ? install_.package_holding(*cause.library) : nullptr;
    const bool by_framework =
        own != nullptr && other != nullptr && own != other && other->framework != nullptr;
    Finding& finding =
        faults_
            .add(rule, severity(), by_framework ? own->name() + " on " + other->name() : cause.key,
                 [&](Fault& fault) {
                   fault.finding.message =
                       fails_only_when_called()
                           ? fmt::format(
                                 "{} loads, but a call of the function ends the program with "
                                 "\"{}\". {}",
                                 file_name(file.path), error, cause.explanation)
                           : fmt::format("Loading {} fails with \"{}\". {}", file_name(file.path),
                                         error, cause.explanation);
                   fault.finding.fix = cause.fix;
                   fault.finding.commands = cause.commands;
                   if (cause.library != nullptr)
                     explain_by_pin(fault, install_, file, *cause.library);
                 })
            .blame(file, startup_);
    const std::string line =
        fmt::format("{} needs {}", file_name(file.path), shortened(demangle(item), 160));
    if (finding.evidence.size() < most_symbol_lines) add_once(finding.evidence, line);
  }

  void report(const MissingVersion& missing) {
    const Object& library = startup_.object(missing.library);
    const auto offers = [&](const SymbolTable& table) {
      return has(table.defined_versions(), missing.version);
    };
    Cause cause =
        better_copy(startup_, missing.importer, missing.library, offers).value_or(too_old(library));
    if (!library.names.empty() && !library.linkage().soname.empty() &&
        library.names[0] != library.name()) {
      cause.explanation =
          fmt::format("{} is really {}: a link cannot make one major version into another.",
                      library.names[0], library.name());
      cause.fix = fmt::format("remove the link and install the real {}", library.names[0]);
    } else if (missing.version.starts_with("GLIBC_") && cause.key.starts_with("old")) {
      cause.key = "glibc";
      cause.fix =
          fmt::format("use a system with glibc {} or later, or a build made on an older one",
                      missing.version.substr(6));
    }
    add(rule::missing_symbol_version, cause, missing.importer, missing.version,
        missing.aborts_on != nullptr ? "Inconsistency detected by ld.so"
                                     : fmt::format("version `{}' not found", missing.version));
  }

  void report(const Import& import) {
    const Symbol& symbol = *import.symbol;
    add(rule::missing_symbol, diagnose(import), import.importer, symbol.name,
        fmt::format("undefined symbol: {}{}{}", symbol.name,
                    symbol.version.empty() ? "" : ", version ", symbol.version));
  }

  Cause diagnose(const Import& import) const {
    const Symbol& symbol = *import.symbol;
    const Object& importer = startup_.object(import.importer);
    const auto offers = [&](const SymbolTable& table) {
      return table.find(symbol.name, symbol.version) != nullptr;
    };
    for (const size_t library : importer.needed)
      if (auto cause = better_copy(startup_, import.importer, library, offers)) return *cause;
    if (auto cause = changed_signature(symbol, importer)) return *cause;

    if (const DroppedSymbols* dropped = system_.software().packages().dropped(symbol.name)) {
      Cause cause{dropped->by, fmt::format("{} dropped it.", dropped->by),
                  fmt::format("install {}, or a later release of what needs it", dropped->keep)};
      if (const GpuPackage* package = startup_.entry.package;
          package != nullptr && package->modules != nullptr) {
        const InstalledPackage* owner = package->environment().find(
            Requirement::parse(dropped->keep).value_or(Requirement{}).name);
        cause.commands = {
            install_command(owner != nullptr ? *owner : *package->installed, {dropped->keep})};
      }
      return cause;
    }
    const std::string name = qualified_name(symbol.name);
    if (name.starts_with("c10::") || name.starts_with("at::") || name.starts_with("torch::"))
      return other_pytorch(importer, "");
    if (name.starts_with("__cudaRegisterLinkedBinary"))
      return {"device link", "It was compiled with -rdc, and its device code was never linked.",
              "link it with nvcc, or set CUDA_RESOLVE_DEVICE_SYMBOLS in CMake"};
    const Component* owner = system_.software().component_of_symbol(symbol.name);
    const std::string_view versioned = BinaryFacts(importer.binary()).symbols()->library_of(symbol);
    for (const size_t index : step_.load.scope) {
      const Object& library = startup_.object(index);
      if (versioned.empty()
              ? owner != nullptr && system_.software().component_of(library.name()) == owner
              : startup_.process.find_loaded(versioned) == index)
        return too_old(library);
    }
    return {"unlinked " + importer.binary().path,
            "No library that is loaded with it has that symbol.",
            owner != nullptr ? fmt::format("link it with {}", owner->name)
                             : "link it with the library that has the symbol, or install the "
                               "release that it was built against"};
  }

  // The same C++ function is there, with other parameters.
  std::optional<Cause> changed_signature(const Symbol& symbol, const Object& importer) const {
    if (!symbol.name.starts_with("_Z")) return std::nullopt;
    const std::string name = qualified_name(symbol.name);
    const std::string last = replace_all(name.substr(name.rfind(':') + 1), "~", "");
    const std::string fragment = fmt::format("{}{}", last.size(), last);
    const auto uses_new_abi = [](std::string_view mangled) { return contains(mangled, "cxx11"); };
    const auto without_abi = [](std::string_view mangled) {
      std::string text =
          replace_all(replace_all(demangle(mangled), "[abi:cxx11]", ""), "__cxx11::", "");
      text = replace_all(text,
                         "std::basic_string<char, std::char_traits<char>, std::allocator<char> >",
                         "std::string");
      return replace_all(text, " ", "");
    };

    std::optional<Cause> changed;
    for (const size_t index : importer.needed) {
      const Object& library = startup_.object(index);
      const SymbolTable* table = BinaryFacts(library.binary()).symbols();
      if (table == nullptr) continue;
      for (const Symbol& other : table->exports()) {
        if (!contains(other.name, fragment) || qualified_name(other.name) != name) continue;
        if (uses_new_abi(other.name) != uses_new_abi(symbol.name) &&
            without_abi(other.name) == without_abi(symbol.name))
          return string_abi(importer, library, uses_new_abi(other.name));
        const std::string has_now = fmt::format(" {} has {} instead.", library.name(),
                                                shortened(demangle(other.name), 160));
        const Component* component = system_.software().component_of(library.name());
        changed = component != nullptr && component->name == "PyTorch"
                      ? other_pytorch(importer, has_now)
                      : too_old(library);
      }
    }
    return changed;
  }

  static Cause string_abi(const Object& importer, const Object& library, bool library_is_new) {
    return {"abi " + importer.binary().path,
            fmt::format("The C++ string ABI differs: it was built with "
                        "_GLIBCXX_USE_CXX11_ABI={:d}, and {} with {:d}.",
                        !library_is_new, library.name(), library_is_new),
            fmt::format(
                "rebuild it with -D_GLIBCXX_USE_CXX11_ABI={:d}, or install its cxx11abi{} wheel",
                library_is_new, library_is_new ? "TRUE" : "FALSE"),
            &library.binary()};
  }

  Cause other_pytorch(const Object& importer, const std::string& detail) const {
    const auto core = startup_.process.find_loaded("libc10.so");
    return {"pytorch " + importer.binary().path,
            "It was built for another PyTorch release than the one installed." + detail,
            "install its build for this PyTorch, or rebuild it here with `pip install "
            "--no-build-isolation --no-cache-dir`",
            core ? &startup_.object(*core).binary() : nullptr};
  }

  void report(const Interposed& interposed) {
    const Object& winner = startup_.object(interposed.winner);
    const Object& rightful = startup_.object(interposed.rightful);
    const Severity level = winner.preloaded ? Severity::note : Severity::warning;
    faults_
        .add(rule::interposed_symbol, level, winner.binary().path,
             [&](Fault& fault) {
               fault.finding.message = fmt::format(
                   "It exports {}, and comes before {} in the process. Calls from {} go to its "
                   "copy.",
                   interposed.import.symbol->name, rightful.name(),
                   startup_.object(interposed.import.importer).name());
               fault.finding.fix =
                   winner.preloaded
                       ? "none is needed if LD_PRELOAD is meant to do this"
                       : fmt::format("relink it with -Wl,--exclude-libs,ALL, or with {}",
                                     rightful.name());
             })
        .blame(winner.binary(), startup_);
  }

  const Install& install_;
  const Startup& startup_;
  const Step& step_;
  const System& system_;
  Faults& faults_;
};

}  // namespace

void find_symbol_faults(const Install& install, const LiveStep& live, Faults& faults) {
  SymbolJudge(install, live, faults).run();
}

}  // namespace cuvet
