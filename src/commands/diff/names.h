// What the name of a symbol or kernel tells about it.
#pragma once

#include <string>
#include <string_view>

namespace cuvet {

// The start of a mangled name, up to the end of `scope`, if that is its outermost namespace:
// "_ZNK3cub" for a const method in "3cub". Otherwise empty.
std::string_view mangled_prefix(std::string_view symbol, std::string_view scope);

bool is_standard_symbol(std::string_view symbol);

// Whether it is of a template, or of something inside one.
bool is_template_instance(std::string_view symbol);

// The name of a kernel or device variable without what differs from build to build: nvcc's hashes
// of the source file, and the versions and targets in the namespaces of CUB and Thrust.
std::string stable_device_name(const std::string& name);

}  // namespace cuvet
