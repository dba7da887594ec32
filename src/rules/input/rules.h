// Rules about inputs that cannot be read, or hold nothing to judge.
#pragma once

#include "report/rule.h"

// clang-format off
namespace cuvet::rule {

inline constexpr Rule damaged_file{"damaged-file", Severity::error,
    "A file is truncated, corrupt or past a size limit.",
    "A header points outside the file, compressed code does not unpack, or a size field is "
    "impossible or over a limit. The finding gives the offset. The usual causes are a download "
    "that stopped, a full disk, or a Git LFS pointer in place of the file. In an environment, a "
    "damaged file that nothing loads is a note.",
    "Download, install or build the file again.",
    "It is damaged at offset 0x0: this is a Git LFS pointer, not the file that it stands for."};

inline constexpr Rule unreadable_file{"unreadable-file", Severity::warning,
    "A file or folder could not be examined.",
    "The system refused to read it, or it holds code in a format that cuvet does not read, such as "
    "a Windows library. Nothing is known about what is in it.",
    "Make it readable, or check the Linux build.",
    "It could not be examined: Permission denied."};

inline constexpr Rule unfollowed_link{"unfollowed-link", Severity::note,
    "A link to a folder outside the input was not followed.",
    "A scan stays inside the folders that it was given, so code behind such a link is judged only "
    "if something in the input loads it.",
    "Name the linked folder on the command line too.",
    "Links to folders outside the input were not followed."};

inline constexpr Rule no_gpu_code{"no-gpu-code", Severity::note,
    "The input holds nothing for a GPU.",
    "No fatbin, cubin or PTX was found. That is right for a library that only calls others or "
    "compiles its kernels at run time, and otherwise means a wrong path or a CPU build.",
    "If GPU code was expected, check the path and that the build had CUDA switched on.",
    "It holds no GPU code."};

inline constexpr const Rule* input_rules[] = {
    &damaged_file, &unreadable_file, &unfollowed_link, &no_gpu_code};

}  // namespace cuvet::rule
