#pragma once

#include "binary/contents.h"
#include "binary/elf/elf.h"

namespace cuvet {

// Finds the GPU code and the CUDA runtime in a shared library, executable or object.
Contents read_host_binary(const Elf& elf);

// 13.0 for "libcudart.so.13", and for the "libcudart-9335f6a2.so.13" of a repaired wheel.
std::optional<Version> runtime_version_of_soname(std::string_view soname);

}  // namespace cuvet
