// Where a Python interpreter lives and looks, as its `site` module would work out.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/version.h"
#include "package/tree.h"

namespace cuvet {

struct SiteLayout {
  std::string site;
  std::string prefix;       // "" for a folder that `pip install --target` filled.
  std::string base_prefix;  // Of the Python that a virtualenv was made from; else the prefix.
  std::string interpreter;  // "" if there is none.
  std::optional<Version> python;
  std::vector<std::string> sites;  // Its own, and then the base's if the virtualenv includes them.
};

SiteLayout read_layout(const Tree& tree, const std::string& site);

// What a .pth file, or the finder of an editable install, makes importable.
struct AddedPaths {
  std::vector<std::string> folders;   // They join the search path.
  std::vector<std::string> packages;  // Each is one package.
};

// Lines that are code are not followed.
AddedPaths read_path_file(const Tree& tree, const std::string& path);

}  // namespace cuvet
