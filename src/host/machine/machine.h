// A machine's files: this one's, or a copy under a folder.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "package/tree.h"
#include "platform/target.h"

namespace cuvet::host {

class Machine {
 public:
  // An empty `root` is this machine. `variables` is the environment that programs run in there.
  Machine(std::string root, Variables variables)
      : root_(std::move(root)), tree_(root_), variables_(std::move(variables)) {}

  bool is_live() const { return root_.empty(); }
  const Tree& tree() const { return tree_; }
  const std::string* variable(std::string_view name) const;

  bool exists(std::string_view path) const { return tree_.resolve(path).has_value(); }
  std::vector<std::string> names_in(std::string_view folder) const {
    return tree_.names_in(folder);
  }

  // The path without links, or "".
  std::string real_path(std::string_view path) const;

  // The last part of a link's target, whether or not that exists. "" if it is no link.
  std::string link_name(std::string_view path) const;

  // Where an installed program is, or "".
  std::string program(std::string_view name) const;

  // A regular file. One that exists and cannot be read is noted.
  Descriptor open(const std::string& path) const;

  // Unlike Tree's, these read to the end of files whose size is given as 0, as in /proc.
  std::optional<std::string> bytes(const std::string& path, size_t most = 32 * mib) const;
  std::string text(const std::string& path) const;  // Trimmed; "" if there is no such file.

  // The number of a character device. A copied tree seldom keeps it.
  std::optional<unsigned> device_major(const std::string& path) const;

  void note_unread(std::string what) const { unread_.insert(std::move(what)); }
  const std::set<std::string>& unread() const { return unread_; }

 private:
  std::string root_;
  DiskTree tree_;
  Variables variables_;
  mutable std::set<std::string> unread_;
};

}  // namespace cuvet::host
