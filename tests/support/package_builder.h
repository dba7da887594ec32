// Builds environments of small packages, as pip would leave them.
#pragma once

#include "support/tree_builder.h"

namespace cuvet::test {

class PackageBuilder : public TreeBuilder {
 protected:
  PackageBuilder() {
    write("wide.fatbin", forge_fatbin("80 90 120"));
    write("hopper.fatbin", forge_fatbin("90a"));
    write("narrow.fatbin", forge_fatbin("80 90"));
  }

  // Runs bash with TreeBuilder's functions, $S for the site-packages of env/, and these:
  //
  //   mod FILE USED [LINKER_ARGUMENT...]       an extension module; FILE is below $S
  //   py FILE LINE...                          a source file there
  //   dist NAME VERSION 'REQUIREMENT|...' PATH...   the record of those paths
  //   wheel NAME VERSION FOLDER SONAME DEFINED one of NVIDIA's libraries, with its record
  //   torch VERSION 'REQUIREMENT|...' [LINKER_ARGUMENT...]
  //                                            a PyTorch for CUDA 12.8, or for a +cpu version none
  void install(const std::string& script) const { build(functions + script); }

  // With nothing of this machine's.
  Reported judge(const std::string& arguments = "") const {
    return check("env --isolated " + arguments);
  }

  static Strings verdicts_of(const Reported& run, const std::string& name) {
    for (const auto& package : run.json.at("packages"))
      if (package["name"] == name) return package["verdicts"];
    return {};
  }

 private:
  static constexpr const char* functions = R"sh(
    S=env/$site
    mod() { local file=$S/$1 name=${1##*/}; shift; lib "$file" "PyInit_${name%%.*}" "$@"; }
    py() { mkdir -p "$(dirname "$S/$1")"; local file=$S/$1; shift; printf '%s\n' "$@" >"$file"; }
    dist() {
      local info=$S/${1//-/_}-$2.dist-info; mkdir -p "$info"
      { echo "Name: $1"; echo "Version: $2"; tr '|' '\n' <<<"$3" | sed '/./s/^/Requires-Dist: /'; } >"$info/METADATA"
      shift 3
      (cd $S; find "$@" -type f | while read -r file; do
        echo "$file,sha256=$(sha256sum <"$file" | cut -c-64 | tr a-f A-F | basenc -d --base16 | basenc --base64url | tr -d =),$(wc -c <"$file")"
      done) >"$info/RECORD"
    }
    wheel() { lib $S/nvidia/$3/lib/$4 "$5" ''; dist $1 $2 '' nvidia/$3; }
    torch() {
      local version=$1 requires=$2 t=$S/torch/lib gpu= cuda=None; shift 2
      lib $t/libc10.so "c10 ${C10:-}" ''
      if [[ $version != *+cpu ]]; then
        gpu=$t/libtorch_cuda.so cuda="'12.8'"
        CODE=${KERNELS:-wide.fatbin} lib $gpu at_cuda "${USES:-}" "$@" $(rpath '$ORIGIN/../../nvidia/nccl/lib:$ORIGIN/../../nvidia/cudnn/lib:$ORIGIN/../../nvidia/cublas/lib')
      fi
      mod torch/_C.so c10 $t/libc10.so $gpu $(rpath '$ORIGIN/lib')
      py torch/__init__.py 'from . import _C'; py torch/version.py "cuda = $cuda"
      dist torch $version "$requires" torch
    }
  )sh";
};

}  // namespace cuvet::test
