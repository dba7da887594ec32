#include "commands/diff/compare_host.h"

#include <map>
#include <set>

#include "base/library_name.h"
#include "base/lists.h"
#include "base/path.h"
#include "base/prose.h"
#include "base/text.h"
#include "commands/diff/host_interface.h"
#include "commands/diff/leaks.h"
#include "commands/diff/names.h"
#include "commands/diff/rules.h"

namespace cuvet {
namespace {

std::string_view kind_in_words(Export::Kind kind) {
  constexpr std::string_view words[] = {"a function", "a variable", "a thread-local variable"};
  return words[static_cast<int>(kind)];
}

bool comes_with_glibc(const std::string& soname) {
  constexpr std::string_view stems[] = {"libc", "libm", "libdl", "librt", "libpthread", "libutil"};
  return has(stems, unversioned_name(soname)) || soname.starts_with("ld-linux");
}

// "Grid::fill", whatever it takes.
std::string overload_set(const std::string& symbol) {
  const std::string plain = replace_all(demangle(symbol), "[abi:cxx11]", "");
  return plain.substr(0, plain.find('('));
}

class HostComparer {
 public:
  HostComparer(const Interface& before, const Interface& after,
               std::span<const Interface* const> release, Changes& changes)
      : before_(before), after_(after), release_(release), changes_(changes) {}

  std::vector<SymbolPair> compare() {
    compare_names();
    compare_needs();
    compare_string_abi();
    compare_versions();

    std::vector<const Export*> gone;
    for (const Export& symbol : before_.exports) {
      const Export* now = counterpart(symbol);
      if (now != nullptr) compare_symbol(symbol, *now);
      if (now == nullptr && !has_moved(symbol)) gone.push_back(&symbol);
    }
    const std::vector<const Export*> added = list_added();
    list_removed(gone, added);
    return std::move(pairs_);
  }

 private:
  using Names = std::set<std::string_view>;

  void compare_names() {
    if (!before_.machine.empty() && !after_.machine.empty() && before_.machine != after_.machine)
      changes_.push_back({&rule::machine_changed, before_.machine, "now " + after_.machine});
    if (before_.soname == after_.soname || before_.format != after_.format) return;
    // Without a soname, a program records the file's name, and the loader opens that.
    const bool harmless =
        before_.soname.empty() || after_.soname.empty() || is_bundled_name(before_.soname);
    const auto shown = [](const std::string& name) { return name.empty() ? "(none)" : name; };
    changes_.push_back({&rule::soname_changed, shown(before_.soname), "now " + shown(after_.soname),
                        harmless ? Severity::note : Severity::error});
  }

  const Interface* in_release(const std::string& needed) const {
    const auto* found = first_where(release_, [&](const Interface* l) {
      return l->soname == needed || file_name(l->name) == needed;
    });
    return found != nullptr ? *found : nullptr;
  }

  void compare_needs() {
    const Names old_needs(before_.needed.begin(), before_.needed.end());
    const Names new_needs(after_.needed.begin(), after_.needed.end());
    for (const std::string& name : after_.needed) {
      if (old_needs.contains(name)) continue;
      const bool provided = comes_with_glibc(name) || in_release(name) != nullptr;
      changes_.push_back({&rule::needed_changed, name, "now needed",
                          provided ? Severity::note : Severity::warning});
    }
    for (const std::string& name : before_.needed)
      if (!new_needs.contains(name))
        changes_.push_back({&rule::needed_changed, name, "no longer needed", Severity::note});

    // CentOS 7 has these, and so does every system that CUDA 11 or later runs on.
    static const std::map<std::string, Version> everywhere{
        {"GLIBC", {2, 17}}, {"GLIBCXX", {3, 4, 19}}, {"CXXABI", {1, 3, 7}}, {"GCC", {4, 8}}};
    for (const auto& [family, floor] : after_.floors) {
      const Version* old = lookup(before_.floors, family);
      if (old != nullptr && floor <= *old) continue;
      const Version* base = lookup(everywhere, family);
      changes_.push_back({&rule::floor_raised, family,
                          fmt::format("{} to {}", old != nullptr ? to_string(*old) : "none", floor),
                          base != nullptr && floor <= *base ? Severity::note : Severity::warning});
    }
  }

  void compare_string_abi() {
    if (before_.string_abi.empty() || after_.string_abi.empty() ||
        before_.string_abi == after_.string_abi)
      return;
    const auto shows_strings = [&](const Export& symbol) {
      return symbol.standing == Export::Standing::promised && contains(symbol.name, "cxx11");
    };
    const bool visible =
        any_of(before_.exports, shows_strings) || any_of(after_.exports, shows_strings);
    changes_.push_back({&rule::string_abi_changed, before_.string_abi, "now " + after_.string_abi,
                        visible ? Severity::error : Severity::note});
  }

  void compare_versions() {
    std::map<std::string_view, size_t> lost;
    for (const Export& symbol : before_.exports)
      if (!new_versions_.contains(symbol.version)) ++lost[symbol.version];
    for (const std::string& version : before_.versions)
      if (const size_t* count = lookup(lost, std::string_view(version)))
        changes_.push_back({&rule::symbol_version_changed, version,
                            fmt::format("gone; it had {}", counted(*count, "symbol"))});
  }

  // What the loader binds an old program to, or failing that, what a rebuilt one would get.
  const Export* counterpart(const Export& symbol) {
    const std::span<const Export> all = exports_named(after_, symbol.name);
    const auto in_version = [&](const std::string& version) {
      return first_where(all, [&](const Export& e) { return e.version == version; });
    };
    if (const Export* same = in_version(symbol.version)) return same;
    if (symbol.version.empty() && !after_.versions.empty())
      if (const Export* oldest = in_version(after_.versions[0])) return oldest;
    const Export* usual = first_where(all, [](const Export& e) { return !e.hidden_version; });
    if (usual != nullptr && !usual->version.empty() && new_versions_.contains(symbol.version))
      changes_.push_back({&rule::symbol_version_changed, symbol.name,
                          fmt::format("was in {}, is in {}", symbol.version, usual->version)});
    return usual;
  }

  // The loader searches all that a library needs, so a symbol may move there.
  bool has_moved(const Export& symbol) {
    if (dependencies_.empty()) {
      dependencies_.push_back(&after_);
      for (size_t done = 0; done < dependencies_.size();)  // It grows on the way.
        for (const std::string& name : dependencies_[done++]->needed)
          if (const Interface* library = in_release(name)) add_once(dependencies_, library);
    }
    const auto serves = [&](const Export& e) {
      return e.version == symbol.version ||
             (!e.hidden_version &&
              (symbol.version.empty() || !new_versions_.contains(symbol.version)));
    };
    return any_of(dependencies_, [&](const Interface* library) {
      const std::span<const Export> all = exports_named(*library, symbol.name);
      return any_of(all, serves);
    });
  }

  void compare_symbol(const Export& old, const Export& now) {
    kept_.insert(&now);
    if (old.kind != now.kind) {
      changes_.push_back(
          {&rule::symbol_changed, old.name,
           fmt::format("was {}, is {}", kind_in_words(old.kind), kind_in_words(now.kind))});
      return;
    }
    pairs_.push_back({&old, &now});
    // Types tell more about a class than the sizes of its tables do, and know if it is private.
    const bool typed = !before_.types_from.empty() && !after_.types_from.empty();
    const bool table = old.name.starts_with("_ZT") && (typed || !old.name.starts_with("_ZTV"));
    if (old.size != now.size && !table)
      changes_.push_back(
          {&rule::symbol_changed, old.name, fmt::format("{} to {} bytes", old.size, now.size)});
  }

  std::vector<const Export*> list_added() {
    std::vector<const Export*> added;
    for (const Export& symbol : after_.exports) {
      if (kept_.contains(&symbol)) continue;
      added.push_back(&symbol);
      if (symbol.standing == Export::Standing::promised)
        changes_.push_back({&rule::symbol_added, symbol.name, symbol.version});
    }
    return added;
  }

  void list_removed(const std::vector<const Export*>& gone,
                    const std::vector<const Export*>& added) {
    std::map<std::string, const Export*> successors;
    if (!gone.empty())
      for (const Export* symbol : added) successors.emplace(overload_set(symbol->name), symbol);
    const LeakTest is_leak(before_);
    for (const Export* symbol : gone) {
      Change change{&rule::symbol_removed, symbol->name};
      if (const auto* successor = lookup(successors, overload_set(symbol->name)))
        change.summary = "now " + demangle((*successor)->name);
      else if (symbol->hidden_version)
        change.summary = symbol->version;
      const bool leak = is_leak(*symbol) && !symbol->in_use;
      if (leak || (symbol->standing != Export::Standing::promised && !symbol->in_use)) {
        const bool maybe_meant = !leak && symbol->standing == Export::Standing::copy &&
                                 is_template_instance(symbol->name);
        change.rule = &rule::incidental_symbol_removed;
        change.severity = maybe_meant ? Severity::warning : Severity::note;
      }
      changes_.push_back(std::move(change));
    }
  }

  const Interface& before_;
  const Interface& after_;
  std::span<const Interface* const> release_;
  Changes& changes_;
  Names new_versions_ = Names(after_.versions.begin(), after_.versions.end());
  std::vector<const Interface*> dependencies_;
  std::vector<SymbolPair> pairs_;
  std::set<const Export*> kept_;
};

}  // namespace

std::vector<SymbolPair> compare_host(const Interface& before, const Interface& after,
                                     std::span<const Interface* const> release, Changes& changes) {
  return HostComparer(before, after, release, changes).compare();
}

}  // namespace cuvet
