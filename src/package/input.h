#pragma once

#include <memory>
#include <string>
#include <vector>

#include "package/tree.h"

namespace cuvet {

// A place in a tree that the user named.
struct Root {
  std::string path;      // Without links.
  std::string given;     // As it was reached: a link's own folder decides $ORIGIN.
  std::string shown_as;  // As it was typed.
  bool is_folder = false;
};

// Things that run on one file system, and are judged together.
struct Input {
  std::shared_ptr<const Tree> tree;
  std::vector<Root> roots;

  // A path of the tree as the user would write it.
  std::string show(const std::string& path) const;
  bool contains(const std::string& path) const;
};

// A path that cannot be opened at all is an Error.
std::vector<Input> open_inputs(const std::vector<std::string>& paths);

}  // namespace cuvet
