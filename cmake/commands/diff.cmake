# `diff` reads DWARF through libdw, and unpacks compressed debug sections with libdeflate.
foreach(name dw elf z deflate)
  find_library(CUVET_LIB_${name} lib${name}.a REQUIRED)
  target_link_libraries(cuvet_binary PUBLIC ${CUVET_LIB_${name}})
endforeach()
