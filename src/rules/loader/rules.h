// Rules about which libraries a program loads, and whether they fit each other and the target.
#pragma once

#include "report/rule.h"

// clang-format off
namespace cuvet::rule {

inline constexpr Rule missing_library{"missing-library", Severity::error,
    "The loader cannot find a library.",
    "A program, Python module or plugin needs a library that is on none of its search paths. "
    "Another major version does not serve, even under the old name. It is a warning where one "
    "feature alone needs the library, or a package neither holds nor declares it, and a note for "
    "an optional backend.",
    "Install that version, or a build of the program for the version that is installed.",
    "app needs libcudnn.so.8, which is not found."};

inline constexpr Rule missing_symbol{"missing-symbol", Severity::error,
    "No loaded library has a symbol that is needed.",
    "Symbols are judged in the scope of a whole process. The finding names the cause where it "
    "shows: an older copy of the library comes first on the search path, the two sides were built "
    "with different C++ string ABIs, or an extension was built for another PyTorch.",
    "Let the right copy win (see `check --why LIBRARY`), or rebuild against what is installed.",
    "Loading libtorch_cuda.so fails with \"undefined symbol: ncclCommRegister\"."};

inline constexpr Rule missing_symbol_version{"missing-symbol-version", Severity::error,
    "A library lacks a symbol version that is needed.",
    "The library that is loaded is older than the one built against, as with `GLIBCXX_3.4.30` or "
    "`GLIBC_2.38`, or is another major version linked to the old name.",
    "Load a newer copy, or build on an older system.",
    "Loading libtorch_python.so fails with \"version `GLIBCXX_3.4.30' not found\"."};

inline constexpr Rule mixed_cuda_versions{"mixed-cuda-versions", Severity::error,
    "One process loads two releases of a CUDA library.",
    "The loader accepts this, but handles and structures do not carry over between major versions. "
    "It is an error when both are linked, and a warning when one comes through `dlopen` or another "
    "module, or when the parts of cuDNN come from different installs. Versions that are only "
    "installed side by side are no finding.",
    "Use one CUDA version for everything, and take other toolkits off the search path.",
    "One process loads both libcudart.so.11.0 and libcudart.so.12..."};

inline constexpr Rule interposed_symbol{"interposed-symbol", Severity::warning,
    "Another library's copy of an NVIDIA function is called.",
    "The first library in the scope that exports a name gets every call to it. A library that "
    "exports its static copy of the CUDA runtime or NCCL so takes calls meant for the shared one, "
    "and the two keep separate state. It is a note for a library in `LD_PRELOAD`.",
    "Link that library with `-Wl,--exclude-libs,ALL`, or with the shared library.",
    "It exports cudaMalloc, and comes before libcudart.so.12 in the process."};

inline constexpr Rule assumed_library{"assumed-library", Severity::note,
    "A library is taken to be supplied by something unseen.",
    "A package declares that another supplies it, or it lies in site-packages where the loader "
    "would not look but Python code commonly loads it first.",
    "Check wheels together with their requirements. If an import fails, load the library first.",
    "Requirements that were not given are taken to supply these libraries:\n  libcublas.so.13"};

inline constexpr Rule stub_libcuda{"stub-libcuda", Severity::error,
    "The link-time stub of libcuda is loaded (error 34).",
    "The toolkit's `stubs/libcuda.so` lets programs link without a driver. Given the name "
    "`libcuda.so.1` and left on the search path, it is loaded in place of the driver.",
    "Take the stubs folder off the run-time search path, or remove the `libcuda.so.1` link in it.",
    "libcuda.so.1 leads to the link-time stub, not the driver."};

inline constexpr Rule compat_lib_stale{"compat-lib-stale", Severity::error,
    "A cuda-compat libcuda does not fit the driver (error 803).",
    "A forward-compatibility package serves certain older drivers. On a newer one, or a branch "
    "that it does not list, it refuses to start. A newer release of its own branch is a warning.",
    "Take the compat folder off the search path, and run `ldconfig` if it is in the cache.",
    "The libcuda in /usr/local/cuda/compat does not go with the driver..."};

inline constexpr Rule compat_lib_unsupported_gpu{"compat-lib-unsupported-gpu", Severity::error,
    "A cuda-compat libcuda is loaded on a GPU that it does not cover (error 804).",
    "Forward compatibility is for data-centre GPUs, Jetson and some workstation cards. It is "
    "refused on GeForce, where the container toolkit switches to it all the same. Nor does it "
    "serve a GPU that its own branch has dropped.",
    "Take the compat folder off the search path, or upgrade the driver.",
    "libcuda.so.1 leads, through LD_LIBRARY_PATH, to the cuda-compat library of driver 580..."};

inline constexpr Rule forward_compatibility{"forward-compatibility", Severity::note,
    "A cuda-compat libcuda stands in for the driver's own.",
    "The code is judged against the CUDA version of that library. In an image, NVIDIA's container "
    "toolkit switches to `/usr/local/cuda/compat` when that is newer than the host's driver.",
    "None is needed. A newer driver makes the package unnecessary.",
    "This cuda-compat library stands in for an older driver's own, and brings CUDA 13.0."};

inline constexpr Rule driver_call_too_new{"driver-call-too-new", Severity::error,
    "A file links a function that the driver lacks.",
    "A function of libcuda that is linked directly must exist when the file is loaded, whether or "
    "not it is called.",
    "Upgrade the driver, or fetch the function at run time with `cuGetProcAddress`.",
    "libops.so links cuGreenCtxCreate, which drivers have from CUDA 12.4."};

inline constexpr Rule container_requirement{"container-requirement", Severity::error,
    "The target does not meet the image's NVIDIA_REQUIRE_CUDA.",
    "NVIDIA's container hook checks the `NVIDIA_REQUIRE_*` variables against the host, or else "
    "`CUDA_VERSION`, and refuses to start the container. CDI does not, nor by default does the "
    "`nvidia` runtime from toolkit 1.18. So except on Jetson it is a warning, and `unknown`.",
    "Upgrade the driver, or use an image for an older CUDA. `NVIDIA_DISABLE_REQUIRE=1` skips the "
    "check.",
    "The image sets NVIDIA_REQUIRE_CUDA, which the target does not meet."};

inline constexpr Rule wrong_processor{"wrong-processor", Severity::error,
    "A file is for another processor than the target's.",
    "The target's processor is given by `--cpu`, or is this machine's, or follows from a GPU that "
    "is sold only with Arm, such as GH200. A Python module must also match its interpreter.",
    "Install the build for that processor.",
    "The code is for x86-64, and the processor of GH200 systems is aarch64."};

inline constexpr Rule executable_stack{"executable-stack", Severity::error,
    "A library asks for an executable stack, and dlopen refuses.",
    "Up to glibc 2.40, dlopen made the stack executable for such a library. It is a note for a "
    "Python module on those systems. The flag nearly always comes from an assembly file that lacks "
    "a marker, and is not needed.",
    "Upgrade the package, or clear the flag with `patchelf --clear-execstack`.",
    "libctranslate2.so.4 asks for an executable stack, which dlopen refuses from glibc 2.41."};

inline constexpr Rule empty_libcuda{"empty-libcuda", Severity::error,
    "libcuda.so.1 is an empty file.",
    "An image that is saved from a running GPU container keeps empty files where the driver's "
    "libraries were mounted. They are then opened in place of the driver's.",
    "Delete the empty files from the image.",
    "libcuda.so.1 leads to an empty file. Loading it fails with \"file too short\"."};

inline constexpr const Rule* loader_rules[] = {
    &missing_library, &missing_symbol, &missing_symbol_version, &mixed_cuda_versions,
    &interposed_symbol, &assumed_library, &stub_libcuda, &compat_lib_stale,
    &compat_lib_unsupported_gpu, &forward_compatibility, &driver_call_too_new,
    &container_requirement, &wrong_processor, &executable_stack, &empty_libcuda};

}  // namespace cuvet::rule
