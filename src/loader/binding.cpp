#include "loader/binding.h"

#include "base/lists.h"
#include "base/text.h"

namespace cuvet {
namespace {

bool is_driver_call(std::string_view name) {
  return name.size() > 2 && name.starts_with("cu") && name[2] >= 'A' && name[2] <= 'Z';
}

bool is_python_api(std::string_view name) {
  return name.starts_with("Py") || name.starts_with("_Py");
}

class Binder {
 public:
  Binder(const Process& process, const Load& load)
      : process_(process), system_(process.system()), software_(system_.software()), load_(load) {
    lacks_system_ = !system_.has_libraries_for(process.machine());
    for (const size_t index : load.scope) {
      const Object& object = process.objects()[index];
      // Whichever libcuda is here, the target's will be used.
      const bool of_driver = software_.is("driver_library", object.name());
      const SymbolTable* table = of_driver ? nullptr : BinaryFacts(object.binary()).symbols();
      if (table != nullptr) scope_.emplace_back(index, table);
      if (table == nullptr && !of_driver) lacks_other_ = true;
      for (const std::string& name : object.linkage().needed) note_if_absent(name);
    }
  }

  Binding run() {
    for (const auto& [index, table] : scope_) {
      if (index < load_.first_new) continue;
      check_versions(index, *table);
      for (const Symbol& symbol : table->imports())
        if (!symbol.weak) check_import({index, &symbol}, *table);
    }
    return std::move(binding_);
  }

 private:
  using Scope = std::vector<std::pair<size_t, const SymbolTable*>>;

  void note_if_absent(const std::string& name) {
    if (software_.is("driver_library", name))
      has_driver_ = true;
    else if (!process_.find_loaded(name))
      (lacks_system_ && software_.is("system_library", name) ? lacks_system_ : lacks_other_) = true;
  }

  void check_versions(size_t importer, const SymbolTable& table) {
    for (const VersionNeed& need : table.needed_versions()) {
      const auto library = process_.find_loaded(need.library);
      const SymbolTable* offered =
          library ? BinaryFacts(process_.objects()[*library].binary()).symbols() : nullptr;
      // A library without any versions gets only a warning from the loader.
      if (!need.weak && offered != nullptr && !offered->defined_versions().empty() &&
          !has(offered->defined_versions(), need.version))
        binding_.missing_versions.push_back({importer, *library, need.version});
    }
  }

  void check_import(const Import& import, const SymbolTable& table) {
    const Symbol& symbol = *import.symbol;
    const auto* winner = first_where(scope_, [&](const auto& entry) {
      return entry.second->find(symbol.name, symbol.version) != nullptr;
    });
    if (winner != nullptr && aborts_loader(symbol, table, *winner))
      binding_.missing_versions.push_back(
          {import.importer, winner->first, symbol.version, &symbol});
    else if (winner != nullptr)
      check_interposition(import, winner->first);
    else if (has_driver_ && is_driver_call(symbol.name))
      binding_.driver_calls.push_back(import);
    else if (!may_come_from_elsewhere(symbol, table))
      binding_.missing_symbols.push_back(import);
  }

  // Before 2.41, glibc asserts that the library from which a version is needed has a version table.
  bool aborts_loader(const Symbol& symbol, const SymbolTable& table,
                     const Scope::value_type& winner) const {
    if (symbol.version.empty() || winner.second->has_version_table() ||
        process_.find_loaded(table.library_of(symbol)) != winner.first)
      return false;
    const auto libc = process_.find_loaded("libc.so.6");
    const SymbolTable* glibc =
        libc ? BinaryFacts(process_.objects()[*libc].binary()).symbols() : nullptr;
    return glibc != nullptr && !has(glibc->defined_versions(), "GLIBC_2.41");
  }

  bool may_come_from_elsewhere(const Symbol& symbol, const SymbolTable& table) const {
    if (!symbol.version.empty()) {
      const auto library = process_.find_loaded(table.library_of(symbol));
      const auto reported = [&](const MissingVersion& m) { return m.library == library; };
      return !has(map_to(scope_, &Scope::value_type::first), library) ||
             any_of(binding_.missing_versions, reported);
    }
    if (lacks_other_ || is_python_api(symbol.name)) return true;
    if (software_.component_of_symbol(symbol.name) != nullptr) return false;
    if (has_driver_ && lower_case(symbol.name).starts_with("nv")) return true;
    if (has_driver_ && symbol.name.starts_with("cuvid")) return true;
    // Of a system that is not there, all we know is that it has no C++ beyond the standard's.
    const std::string_view name = symbol.name;
    const bool own_cxx = name.starts_with("_ZN") && name.size() > 4 &&
                         !contains(name.substr(0, 14), "__") &&
                         is_digit(name[name[3] == 'K' ? 4 : 3]);
    return lacks_system_ && !own_cxx;
  }

  void check_interposition(const Import& import, size_t winner) {
    const std::string_view name = import.symbol->name;
    const Component* owner = software_.component_of_symbol(name);
    const auto component_at = [&](size_t index) {
      return software_.component_of(process_.objects()[index].name());
    };
    if (owner == nullptr || component_at(winner) == owner) return;
    const auto* rightful = first_where(scope_, [&](const auto& entry) {
      return entry.second->find(name) != nullptr && component_at(entry.first) == owner;
    });
    if (rightful != nullptr) binding_.interposed.push_back({import, winner, rightful->first});
  }

  const Process& process_;
  const System& system_;
  const Software& software_;
  const Load& load_;
  Scope scope_;
  bool has_driver_ = false;
  bool lacks_system_ = false;
  bool lacks_other_ = false;
  Binding binding_;
};

}  // namespace

Binding bind(const Process& process, const Load& load) { return Binder(process, load).run(); }

}  // namespace cuvet
