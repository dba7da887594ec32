# `diff` reads DWARF through libdw, and unpacks compressed debug sections with libdeflate.
foreach(name dw elf z deflate)
  find_library(CUVET_LIB_${name} lib${name}.a REQUIRED)
  target_link_libraries(cuvet_binary PUBLIC ${CUVET_LIB_${name}})
endforeach()

# platform/occupancy.h and loader/launch.h each define a Launch, so no unit can include both.
set_source_files_properties(src/commands/diff/compare_gpu.cpp
                            PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
