// The dynamic symbols of a host binary, with their versions.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "binary/elf/dynamic.h"

namespace cuvet {

struct Symbol {
  std::string_view name;
  std::string_view version;  // Empty if it has none.
  uint64_t address;
  uint64_t size;
  uint16_t version_index;
  uint8_t type;  // STT_FUNC, STT_OBJECT...
  bool weak;
  bool unique;          // A process has one, however many libraries define it.
  bool hidden_version;  // `name@V` rather than the default, `name@@V`.
  bool lazy;            // An import that a program need not bind before the first call.
};

// A version that a file needs from one of its libraries.
struct VersionNeed {
  std::string_view library;
  std::string_view version;
  uint16_t index;
  bool weak;
};

// Read through the dynamic section, as the loader does. Its strings live as long as it does.
class SymbolTable {
 public:
  explicit SymbolTable(const Elf& elf);

  const std::vector<Symbol>& exports() const { return exports_; }
  const std::vector<Symbol>& imports() const { return imports_; }
  const std::vector<std::string_view>& defined_versions() const { return defined_versions_; }
  const std::vector<VersionNeed>& needed_versions() const { return needed_versions_; }
  bool has_version_table() const { return has_version_table_; }

  // The export that the loader would bind a reference to, or null.
  const Symbol* find(std::string_view name, std::string_view version = {}) const;

  // The library that an import's version comes from, or "".
  std::string_view library_of(const Symbol& import) const;

 private:
  void read_versions(const DynamicSection& dynamic, Bytes strings);

  Buffer strings_;
  std::vector<Symbol> exports_;
  std::vector<Symbol> imports_;
  std::vector<std::string_view> defined_versions_;
  std::vector<VersionNeed> needed_versions_;
  std::vector<std::string_view> version_names_;         // By index.
  std::vector<std::pair<uint32_t, uint32_t>> by_hash_;  // Hash and index of each export, sorted.
  bool has_version_table_ = false;
};

}  // namespace cuvet
