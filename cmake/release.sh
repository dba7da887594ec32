#!/usr/bin/env bash
# The work of `./dev release`: one build becomes a wheel, a .deb and a tarball in build/dist.
set -euo pipefail
cd "$(dirname -- "${BASH_SOURCE[0]}")/.."

glibc=2.28
dist=build/dist

if [[ ! -d build/toolchain/conda-meta ]]; then
  conda=$(command -v micromamba || command -v mamba || command -v conda) || {
    echo "a release needs micromamba, mamba or conda, to fetch a compiler for glibc $glibc" >&2
    exit 2
  }
  platform=linux-$(uname -m | sed s/x86_64/64/)
  "$conda" create -y -q -p "$PWD/build/toolchain" -c conda-forge "gxx_$platform=12" \
    "sysroot_$platform=$glibc"
fi
# Otherwise this compiler writes its own folder into the search path of all that it links.
sed -i 's/%{!static:-rpath [^}]*}//' build/toolchain/lib/gcc/*/*/specs

rm -rf "$dist"
build/packaging/bin/pip wheel -v --no-cache-dir --no-deps --no-build-isolation --wheel-dir "$dist" \
  -C build-dir=build/release -C cmake.toolchain-file="$PWD/cmake/release.cmake" .

newest=$(objdump -p build/release/cuvet | grep -o 'GLIBC_[0-9.]*' | sort -V | tail -1)
if [[ $(printf '%s\n' "$newest" "GLIBC_$glibc" | sort -V | tail -1) != "GLIBC_$glibc" ]]; then
  echo "build/release/cuvet needs $newest" >&2
  exit 1
fi
build/packaging/bin/wheel tags --remove --platform-tag "manylinux_${glibc/./_}_$(uname -m)" "$dist"/*.whl

cmake --build build/release
cpack --config build/release/CPackConfig.cmake -B "$dist"
rm -r "$dist/_CPack_Packages"
(cd "$dist" && sha256sum cuvet* | tee SHA256SUMS)
