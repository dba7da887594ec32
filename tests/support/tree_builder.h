// Builds small libraries that bear real names, as the tests of installs need them.
#pragma once

#include "support/forge.h"
#include "support/sandbox.h"

namespace cuvet::test {

class TreeBuilder : public Sandbox {
 protected:
  // Runs bash with these functions, whose SYMBOLS are lists of words:
  //
  //   lib FILE DEFINED USED [LINKER_ARGUMENT...]   its soname is its name; a symbol may be
  //                                                name@VERSION, and a used one ?weak
  //   exe FILE USED [LINKER_ARGUMENT...]
  //   rpath PATH, runpath PATH                     give linker arguments
  //
  // $SAYS is text for the next library to hold, and $CODE a file with its .nv_fatbin.
  void build(const std::string& script) const { must(functions + script); }

  Reported check(const std::string& arguments) const {
    const bool has_gpu = arguments.find("--gpu") != std::string::npos;
    return report("check " + arguments + (has_gpu ? "" : " --gpu h100 --driver 580"));
  }

 private:
  static constexpr const char* functions = R"sh(
    site=lib/python3.12/site-packages
    rpath() { echo "-Wl,--disable-new-dtags,-rpath,$1"; }
    runpath() { echo "-Wl,--enable-new-dtags,-rpath,$1"; }
    assembly() {
      echo '.section .note.GNU-stack,"",@progbits; .text'
      for s in $1; do echo ".globl ${s%@*}; .type ${s%@*},@function; ${s%@*}: mov \$${RETURNS:-0},%eax; ret; .size ${s%@*},6"; done
      echo .data
      for s in $2; do [[ $s != \?* ]] || echo ".weak ${s#\?}"; echo ".quad ${s#\?}"; done
      echo ".section .rodata; .asciz \"$SAYS\""
      [[ -z $CODE ]] || echo ".section .nv_fatbin,\"a\"; .incbin \"$CODE\""
    }
    lib() {
      local file=$1 map= ; mkdir -p "$(dirname "$1")"; assembly "$2" "$3" | as -o ../object.o
      for v in $(for s in $2; do [[ $s != *@* ]] || echo "${s#*@}"; done | sort -u); do
        map+="$v { global: $(for s in $2; do [[ $s != *@$v ]] || echo "${s%@*};"; done) };"
      done
      echo "$map" >../versions; shift 3
      gcc -shared -nostdlib -o "$file" ../object.o -Wl,--no-as-needed,-soname,"${file##*/}" ${map:+-Wl,--version-script,../versions} "$@"
    }
    exe() {
      local file=$1; mkdir -p "$(dirname "$1")"; assembly main "$2" | as -o ../object.o; shift 2
      gcc -o "$file" ../object.o -Wl,--no-as-needed,--allow-shlib-undefined "$@" 2>/dev/null
    }
  )sh";
};

}  // namespace cuvet::test
