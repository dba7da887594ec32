# cuvet_embed(TARGET FUNCTION FILE...) compiles files into TARGET. `cuvet::FUNCTION()` returns them
# as a span of EmbeddedFile (base/embedded.h). Paths are absolute, or relative to the project.

function(cuvet_embed target function)
  set(assembly "")
  set(rows "")
  set(paths "")
  foreach(file ${ARGN})
    cmake_path(ABSOLUTE_PATH file BASE_DIRECTORY ${PROJECT_SOURCE_DIR} OUTPUT_VARIABLE path)
    cmake_path(GET file FILENAME name)
    string(MAKE_C_IDENTIFIER "cuvet_${name}" symbol)
    string(APPEND assembly
      "asm(R\"(.pushsection .rodata\n.balign 16\n${symbol}:\n.incbin \"${path}\"\n"
      "${symbol}_end:\n.byte 0\n.popsection)\");\n"
      "extern \"C\" const char ${symbol}[], ${symbol}_end[];\n")
    string(APPEND rows "      {\"${name}\", {${symbol}, ${symbol}_end}},\n")
    list(APPEND paths ${path})
  endforeach()

  set(source ${PROJECT_BINARY_DIR}/generated/${function}.cpp)
  file(CONFIGURE OUTPUT ${source} @ONLY CONTENT [[
#include "base/embedded.h"
@assembly@
namespace cuvet {
std::span<const EmbeddedFile> @function@() {
  static const EmbeddedFile files[] = {
@rows@  };
  return files;
}
}
]])
  target_sources(${target} PRIVATE ${source})
  set_source_files_properties(${source} PROPERTIES OBJECT_DEPENDS "${paths}"
                              SKIP_UNITY_BUILD_INCLUSION ON SKIP_PRECOMPILE_HEADERS ON)
endfunction()
