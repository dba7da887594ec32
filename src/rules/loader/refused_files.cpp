#include "rules/loader/refused_files.h"

#include "base/encoding.h"
#include "base/lists.h"
#include "base/path.h"
#include "base/text.h"
#include "rules/loader/rules.h"

namespace cuvet {
namespace {

bool refuses_executable_stacks(const Process& process) {
  const auto libc = process.find_loaded("libc.so.6");
  const SymbolTable* glibc =
      libc ? BinaryFacts(process.objects()[*libc].binary()).symbols() : nullptr;
  return glibc != nullptr && has(glibc->defined_versions(), "GLIBC_2.41") &&
         !contains(process.system().variable("GLIBC_TUNABLES"), "glibc.rtld.execstack=2");
}

}  // namespace

// A program gets the stack that its own libraries ask for. Only dlopen cannot change it.
void find_executable_stacks(const LiveStep& live, Faults& faults) {
  const Startup& startup = *live.startup;
  const Load& load = live.step->load;
  if (load.first_new == 0 && startup.entry.kind == EntryPoint::Kind::program) return;
  if (const Object& first = startup.object(0);
      first.binary().contents.format == Format::executable && first.linkage().executable_stack)
    return;
  for (const size_t index : load.closure) {
    const Binary& file = startup.object(index).binary();
    if (index < load.first_new || !file.contents.linkage.executable_stack) continue;
    const bool refused = refuses_executable_stacks(startup.process);
    if (!refused && startup.entry.kind != EntryPoint::Kind::module) continue;
    const auto describe = [&](Fault& fault) {
      fault.finding.message = fmt::format(
          "{} asks for an executable stack, which dlopen refuses from glibc 2.41. Loading it {} "
          "with \"cannot enable executable stack as shared object requires\".",
          file_name(file.path), refused ? "fails" : "on such a system would fail");
      fault.finding.fix = "upgrade its package, or clear the flag, with patchelf 0.18 or later";
      fault.finding.commands = {"patchelf --clear-execstack " + shell_quote(file.real_path)};
    };
    faults
        .add(rule::executable_stack, refused ? Severity::error : Severity::note, file.path,
             describe)
        .blame(file, startup);
  }
}

}  // namespace cuvet
