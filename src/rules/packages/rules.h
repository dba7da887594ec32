// Rules about packages: what is installed, and how the packages fit each other.
#pragma once

#include "report/rule.h"

// clang-format off
namespace cuvet::rule {

inline constexpr Rule cpu_only_build{"cpu-only-build", Severity::error,
    "A package is a build without CUDA.",
    "It is an error if the install has no other GPU work, or if GPU packages depend on this one. "
    "It is a warning for a companion of a CUDA framework, such as torchvision, whose operators "
    "then refuse GPU tensors. Beside a GPU framework that does not use it, it is only a row.",
    "Install its build for CUDA.",
    "torch 2.9.0+cpu is a CPU build, so it uses no GPU."};

inline constexpr Rule broken_pin{"broken-pin", Severity::warning,
    "A GPU package is installed in a version that another rules out.",
    "It is a warning if the version is older than required by a minor version or more, if compiled "
    "code or a framework is tied to another release, or if a pair that must match does not. It is "
    "an error for cuDNN, which frameworks refuse, and a note for a newer library.",
    "Install the version that is required.",
    "torch 2.14.1 requires nvidia-cudnn-cu13==9.24.0.43, and 9.13.0.50 is installed."};

inline constexpr Rule overwritten_files{"overwritten-files", Severity::warning,
    "One package has overwritten the binaries of a GPU package.",
    "pip lets two packages write the same file, and the later one wins. It is an error if a CPU "
    "build has replaced GPU code. Uninstalling either removes files of both.",
    "Uninstall both, and install the one that you need.",
    "onnxruntime 1.23.2 has overwritten 2 binaries of onnxruntime-gpu 1.23.2."};

inline constexpr Rule lost_files{"lost-files", Severity::error,
    "A GPU package is recorded as installed, and its own top file is gone.",
    "When two packages share files, uninstalling one takes those of the other along. Python then "
    "imports what is left as an empty package.",
    "Install it again.",
    "onnxruntime-gpu 1.23.2 has lost onnxruntime/__init__.py, so importing it gives an empty module."};

inline constexpr Rule missing_variant{"missing-variant", Severity::error,
    "A package has no library for this PyTorch, or for its CUDA.",
    "It ships one library for each release of either, and loads the one whose name matches.",
    "Upgrade the package, or make it load the nearest library.",
    "bitsandbytes 0.45.2 picks its library by PyTorch's CUDA, 12.8, and has none for that."};

inline constexpr Rule wrong_python{"wrong-python", Severity::error,
    "A module was built for another Python.",
    "Python imports only extension modules that are named for its own minor version, or abi3. The "
    "usual causes are a renamed wheel, and packages copied from one environment to another.",
    "Install the package again with this Python.",
    "_ext is for Python 3.11, and this is Python 3.12. Importing it fails with \"No module "
    "named\"."};

inline constexpr Rule wrong_numpy{"wrong-numpy", Severity::error,
    "A module was built for NumPy 1, and NumPy 2 is installed.",
    "NumPy 2 refuses modules that were compiled against the C interface of NumPy 1. It is a "
    "warning for PyTorch, which goes on without NumPy, and a note for a module that was built with "
    "pybind11 before 2.12, which loads and may then misread arrays.",
    "Install numpy<2, or a later release of the package.",
    "onnxruntime_pybind11_state was built for NumPy 1, and NumPy 2.1.3 is installed."};

inline constexpr Rule missing_compiler{"missing-compiler", Severity::warning,
    "A package compiles at run time, and a tool for that is missing.",
    "Triton needs a C compiler and Python's headers, FlashInfer and extensions built on import "
    "need nvcc, XLA needs libdevice, Numba NVVM, and CuPy NVRTC. It is an error where the package "
    "can do nothing without the tool.",
    "Install the tool, or a package of kernels that were built beforehand.",
    "triton 3.5.0 compiles at run time, and a C compiler is not found."};

inline constexpr Rule compiler_lacks_gpu{"compiler-lacks-gpu", Severity::warning,
    "A compiler that runs at run time does not know the GPU.",
    "Kernels that were built beforehand run on later GPUs of their generation, but nvcc, ptxas and "
    "NVRTC refuse a target that is newer than they are. It is a note for NVRTC, whose callers "
    "often fall back on an older target.",
    "Install the compiler of a toolkit that knows the GPU.",
    "torch.compile and Triton kernels fail: the ptxas of triton does not know the GPU."};

inline constexpr Rule compiler_too_new{"compiler-too-new", Severity::warning,
    "The driver refuses what a run-time compiler makes.",
    "Cubins need a driver of their own major version of CUDA. PTX needs one as new as its "
    "compiler, unless nvJitLink is there to turn it into a cubin.",
    "Upgrade the driver, or install the compiler of an older toolkit.",
    "flashinfer-python compiles with nvcc 13.0, whose output driver 570 refuses."};

inline constexpr Rule optional_module{"optional-module", Severity::note,
    "A module does not work on the target, and is not meant to.",
    "It is for other GPUs, it is the twin of a build that is used instead, or cuvet.toml accepts it. "
    "`--strict` makes the first an error.",
    "None is needed, unless you use that module.",
    "These modules are for other GPUs."};

inline constexpr Rule not_judged{"not-judged", Severity::note,
    "A part of the work cannot be judged from the files.",
    "Kernels that are compiled or downloaded at run time do not exist yet, and a file that could "
    "not be read may load anything. No verdict covers these.",
    "Run the work once under `cuvet trace` on the target.",
    "flashinfer-python: kernels that it downloads"};

inline constexpr const Rule* package_rules[] = {
    &cpu_only_build, &broken_pin, &overwritten_files, &lost_files, &missing_variant, &wrong_python,
    &wrong_numpy, &missing_compiler, &compiler_lacks_gpu, &compiler_too_new, &optional_module,
    &not_judged};

}  // namespace cuvet::rule
