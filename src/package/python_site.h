// The layout of Python installs.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "package/inventory.h"

namespace cuvet {

// The site-packages folder that a path lies in, or "". A folder that `pip install --target`
// filled counts if it is a root of the input.
std::string site_of(const Input& input, const std::string& path);

// The first folder or file below the site: "torch".
std::string_view top_package(std::string_view site, std::string_view path);

// "/venv" for "/venv/lib/python3.12/site-packages", or "".
std::string prefix_of_site(std::string_view site);

// The interpreter that goes with a site, or "".
std::string interpreter_of(const Tree& tree, const std::string& site);

// Whether the name has the tag of an extension module. Not every module's has.
bool has_module_name(std::string_view path);

}  // namespace cuvet
