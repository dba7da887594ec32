// Wheels, conda and Debian packages, tarballs, and images saved as one file.
#pragma once

#include <string>
#include <vector>

#include "package/input.h"

namespace cuvet {

// Where wheels are installed in their tree.
constexpr std::string_view wheel_site = "/lib/python3/site-packages";

bool has_package_name(std::string_view path);

// By content. A file with a package's name counts too, so that damage to its start is reported.
bool is_archive(const std::string& path);

// Wheels are installed together unless two are builds of one project; so are conda packages, and
// Debian packages.
std::vector<Input> open_archives(const std::vector<std::string>& paths);

// "nvidia-cudnn-cu12" for "nvidia_cuDNN.cu12".
std::string normal_package_name(std::string_view name);

}  // namespace cuvet
