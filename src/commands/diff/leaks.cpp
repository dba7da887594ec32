#include "commands/diff/leaks.h"

#include "base/lists.h"
#include "base/text.h"
#include "commands/diff/host_interface.h"
#include "commands/diff/names.h"
#include "commands/diff/rules.h"

namespace cuvet {

LeakTest::LeakTest(const Interface& library)
    : is_shared_(library.format == Format::shared_library),
      exports_runtime_(!library.soname.starts_with("libcudart") &&
                       !exports_named(library, "__cudaRegisterFatBinary").empty()) {}

std::string LeakTest::pattern(const Export& symbol) const {
  if (!is_shared_) return "";
  for (const std::string_view scope : {"3cub", "6thrust"})
    if (const std::string_view prefix = mangled_prefix(symbol.name, scope); !prefix.empty())
      return std::string(prefix) + "*";
  if (!exports_runtime_) return "";
  if (symbol.name.starts_with("__cuda")) return "__cuda*";
  std::string_view rest = symbol.name;
  const bool is_api = consume(rest, "cuda") && !rest.empty() && rest[0] >= 'A' && rest[0] <= 'Z';
  return is_api ? "cuda[A-Z]*" : "";
}

void find_leaks(const Interface& library, Changes& changes, std::set<std::string>& patterns) {
  const LeakTest test(library);
  for (const Export& symbol : library.exports) {
    std::string pattern = test.pattern(symbol);
    if (pattern.empty()) continue;
    changes.push_back({&rule::leaked_exports, symbol.name});
    patterns.insert(std::move(pattern));
  }
}

std::vector<std::string> version_script(const std::set<std::string>& patterns) {
  std::vector<std::string> lines{"{", "  global: *;"};
  if (!patterns.empty()) lines.emplace_back("  local:");
  for (const std::string& pattern : patterns) lines.push_back(fmt::format("    {};", pattern));
  lines.emplace_back("};");
  return lines;
}

}  // namespace cuvet
