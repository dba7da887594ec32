// What the name of a symbol, kernel or library tells about it.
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

// "libfoo" for "lib/libfoo-9335f6a2.so.1.2", "libfoo-1.2.so" and "libfoo.cpython-312-x86_64.so".
std::string unversioned_name(std::string_view path);

// Whether auditwheel has put a hash in the name. Only its wheel uses such a library.
bool is_bundled_name(std::string_view path);

}  // namespace cuvet
