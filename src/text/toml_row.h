#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/arch.h"
#include "base/version.h"

namespace cuvet {

// A table of a TOML document, read with types. Every Error names the file, line and key.
class TomlRow {
 public:
  // `name` is what errors call the document.
  static TomlRow parse(std::string_view text, const std::string& name);

  // T is bool, int, double, std::string, Version, Arch or TomlRow.
  template <class T>
  std::optional<T> get(std::string_view key) const;

  template <class T>
  T need(std::string_view key) const {
    std::optional<T> value = get<T>(key);
    if (!value) fail(key, "is missing");
    return *std::move(value);
  }

  // An absent key gives an empty list, and a lone value a list of one.
  template <class T>
  std::vector<T> list(std::string_view key) const;

  std::string text(std::string_view key) const { return get<std::string>(key).value_or(""); }
  bool flag(std::string_view key) const { return get<bool>(key).value_or(false); }
  std::vector<std::string> keys() const;

  // Refuses any other key: a misspelt one would be ignored in silence.
  void allow_only(const std::vector<std::string>& known) const;

  // Refuses a `version` key above `newest`. A document without one is version 1.
  void require_version(int newest) const;

  [[noreturn]] void fail(std::string_view key, std::string_view problem) const;

 private:
  struct Node;
  explicit TomlRow(std::shared_ptr<const Node> node) : node_(std::move(node)) {}

  std::shared_ptr<const Node> node_;
};

}  // namespace cuvet
