#include "commands/diff/save.h"

#include "base/lists.h"
#include "base/output.h"
#include "base/prose.h"
#include "commands/diff/leaks.h"

namespace cuvet {

void save_baseline(const Release& release, const std::string& path, Report& report) {
  std::vector<const Interface*> libraries;
  std::vector<std::string> untyped;
  for (const auto& [library, binary, inventory, problem] : release.libraries()) {
    if (problem && problem->kind == Problem::Kind::damaged)
      throw Error("{}: is damaged {}; no baseline was saved", library.path, problem->cause);
    if (problem) continue;
    libraries.push_back(&library);
    if (library.types_from.empty() && !library.exports.empty()) untyped.push_back(library.name);
  }
  const std::string text = baseline_text(libraries);
  write_file(path, text);
  std::string said = fmt::format("Saved the interface of {} in {} ({}).",
                                 counted(libraries.size(), "file"), path, size_text(text.size()));
  if (!untyped.empty())
    said += fmt::format(" It has no types for {}: those need debug information or --new-headers.",
                        listed(untyped, 3));
  report.blocks.emplace_back(Paragraph{.text = said});
}

void save_version_script(const Release& release, const std::string& path, Report& report) {
  Changes leaks;
  std::set<std::string> patterns;
  for (const Library& library : release.libraries()) find_leaks(library.interface, leaks, patterns);
  write_file(path, joined(version_script(patterns), "\n") + "\n");
  report.blocks.emplace_back(
      Paragraph{.text = fmt::format("Wrote {}, which hides {}.", path,
                                    counted(leaks.size(), "leaked symbol"))});
}

}  // namespace cuvet
