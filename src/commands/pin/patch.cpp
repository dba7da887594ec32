#include "commands/pin/patch.h"

#include <filesystem>

#include "base/lists.h"
#include "base/output.h"
#include "base/path.h"
#include "base/prose.h"
#include "base/subprocess.h"
#include "base/text.h"

namespace cuvet {
namespace {

// patchelf rewrites the loader's tables. All that it should leave alone is compared, as mapped:
// it has been known to shift a segment of libcudart.
void require_sound_patch(const Elf& old, const Elf& now) {
  const auto fail = [](std::string_view what) {
    throw Error("patchelf damaged the file ({}), so nothing was written", what);
  };
  for (const Elf64_Phdr& segment : now.segments())
    if (segment.p_type == PT_LOAD && (segment.p_offset - segment.p_vaddr) % (4 * kib) != 0)
      fail("a segment is misaligned");
  const DynamicSection before(old);
  const DynamicSection after(now);
  constexpr uint64_t chunk = 1 * mib;
  Buffer left;
  Buffer right;
  for (const Section& section : old.sections()) {
    if (section.type != SHT_PROGBITS || (section.flags & SHF_ALLOC) == 0 ||
        section.name == ".interp")
      continue;
    for (uint64_t at = 0; at < section.size; at += chunk) {
      const uint64_t size = std::min(chunk, section.size - at);
      if (before.at_address(section.address + at).read(0, size, left).view() !=
          after.at_address(section.address + at).read(0, size, right).view())
        fail(fmt::format("{} changed", section.name));
    }
  }
  const auto names = [](const Elf& elf) {
    const SymbolTable table(elf);
    const auto label = [](const Symbol& symbol) {
      return fmt::format("{}@{}", symbol.name, symbol.version);
    };
    return std::pair(map_to(table.exports(), label), map_to(table.imports(), label));
  };
  if (names(old) != names(now)) fail("its symbols changed");
}

// Errors leave the program's name to the caller.
void patch_program(Pin& pin, const PinOptions& options, SearchTag tag, const std::string& output,
                   const Catalog& catalog) {
  if (std::filesystem::is_directory(options.program))
    throw Error("a search path goes into one file; name the program or module");
  const File original = File::open(options.program);
  const Elf old(original);
  const Linkage linkage = read_linkage(old);

  std::vector<std::string> folders = pin.folders;
  const std::string old_path = linkage.runpath.value_or(linkage.rpath.value_or(""));
  for (const std::string_view folder : split(old_path, ":")) add_once(folders, std::string(folder));

  // A library with a RUNPATH of its own ignores the program's search path. So the program asks
  // for the indirect libraries itself, and they are there before anything else looks for them.
  std::vector<std::string> added;
  for (const auto& [name, library] : pin.after.libraries)
    if (library.linked && !library.path.empty() && !has(linkage.needed, name))
      added.push_back(name);

  AtomicFile out(output);
  out.write(Patchwork(original));
  const std::string copy = out.name_for_now();
  const auto patchelf = [&](std::vector<std::string> arguments) {
    arguments.insert(arguments.begin(), "patchelf");
    arguments.push_back(copy);
    if (const Finished run = run_program(arguments); !run.ok()) throw Error("{}", trim(run.err));
  };
  for (const std::string& name : added) patchelf({"--add-needed", name});
  patchelf({"--remove-rpath"});
  if (tag == SearchTag::rpath)
    patchelf({"--force-rpath", "--set-rpath", joined(folders, ":")});
  else
    patchelf({"--set-rpath", joined(folders, ":")});
  require_sound_patch(old, Elf(File::open(copy)));

  // The copy is judged under the environment as it is, and must load the very files chosen.
  Trial patched = try_program(scan_program(copy), options, catalog);
  const bool sticks = all_of(pin.after.libraries, [&](const auto& entry) {
    const PinnedLibrary* now = lookup(patched.libraries, entry.first);
    return !entry.second.linked || (now != nullptr && now->real_path == entry.second.real_path);
  });
  pin.after = std::move(patched);
  if (!sticks) pin.chosen.clear();
  if (!sticks || !pin.after.works()) return;
  out.take_attributes_of(options.program);
  out.commit(Durability::when_replacing);
  pin.done =
      fmt::format("Wrote {}, with the {} {}{}.", output,
                  tag == SearchTag::rpath ? "RPATH" : "RUNPATH", joined(folders, ":"),
                  added.empty() ? "" : fmt::format(" and a direct need for {}", listed(added)));
}

}  // namespace

void pin_search_path(Pin& pin, const PinOptions& options, SearchTag tag, const std::string& output,
                     const Catalog& catalog) {
  try {
    patch_program(pin, options, tag, output, catalog);
  } catch (const Error& error) {
    throw Error("{}: {}", options.program, error.what());
  }
}

}  // namespace cuvet
