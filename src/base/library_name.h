// What packaging adds to a library's file name.
#pragma once

#include <string>
#include <string_view>

namespace cuvet {

// "libfoo" for "lib/libfoo-9335f6a2.so.1.2", "libfoo-1.2.so" and "libfoo.cpython-312-x86_64.so".
std::string unversioned_name(std::string_view path);

// "libcudnn.so.8" for "libcudnn-463fd6d5.so.8.9.7": the soname that a bundled library had.
std::string unbundled_soname(std::string_view path);

// Whether auditwheel has put a hash in the name. Only its wheel uses such a library.
bool is_bundled_name(std::string_view path);

}  // namespace cuvet
