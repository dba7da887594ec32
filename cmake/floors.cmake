# cuvet_floor(LEVEL FOLDER...) makes a library of each folder of src/: cuvet_base, or
# cuvet_commands_check. A folder links the floors below it, and the build fails if it includes
# anything else of ours. TARGET_USES names folders of its own floor that it may link too, and
# TARGET_READS folders of which it takes only headers.
#
# Each folder is compiled as a few units over one precompiled header, which keeps a full build and
# clang-tidy quick. Names in anonymous namespaces must therefore be unique within a folder.

set(CUVET_COMMON_HEADERS <algorithm> <filesystem> <functional> <map> <memory> <mutex> <optional>
    <set> <span> <string> <unordered_map> <variant> <vector> <fmt/format.h>)

# A unit is up to ten files of one subfolder, so that a new file disturbs only its neighbours.
function(cuvet_group_in_units)
  list(FILTER ARGN INCLUDE REGEX "\\.cpp$")
  foreach(file ${ARGN})
    cmake_path(GET file PARENT_PATH folder)
    cmake_path(GET folder FILENAME name)
    math(EXPR unit "(0${seen_in_${name}}) / 10")
    math(EXPR seen_in_${name} "0${seen_in_${name}} + 1")
    set_source_files_properties(${file} PROPERTIES UNITY_GROUP ${name}_${unit})
  endforeach()
endfunction()

function(cuvet_targets_of variable)
  list(TRANSFORM ARGN REPLACE "/" "_")
  list(TRANSFORM ARGN PREPEND cuvet_)
  set(${variable} ${ARGN} PARENT_SCOPE)
endfunction()

function(cuvet_optimise_fully)
  cuvet_targets_of(targets ${ARGN})
  foreach(target ${targets})
    if(NOT CUVET_SANITIZE)
      target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O2>)
    endif()
  endforeach()
endfunction()

function(cuvet_floor level)
  set(below ${CUVET_FOLDERS})
  foreach(folder ${ARGN})
    string(MAKE_C_IDENTIFIER cuvet_${folder} target)
    set(linked ${below} ${${target}_USES})
    file(GLOB_RECURSE files CONFIGURE_DEPENDS src/${folder}/*.cpp src/${folder}/*.h)
    add_custom_command(
      OUTPUT ${target}.floor
      COMMAND ${CMAKE_COMMAND} "-DALLOWED=${folder};${linked};${${target}_READS}"
              "-DFILES=${files}"
              -P ${PROJECT_SOURCE_DIR}/cmake/check_floor.cmake
      COMMAND ${CMAKE_COMMAND} -E touch ${target}.floor
      DEPENDS ${files}
      COMMENT "Checking that ${folder}/ keeps to floor ${level}"
      VERBATIM)
    add_custom_target(${target}_floor ALL DEPENDS ${target}.floor)

    add_library(${target} STATIC ${files})
    target_include_directories(${target} PUBLIC ${PROJECT_SOURCE_DIR}/src)
    cuvet_targets_of(links ${linked})
    target_link_libraries(${target} PUBLIC ${links})
    cuvet_group_in_units(${files})
    set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
    if(level EQUAL 0)
      target_precompile_headers(${target} PRIVATE ${CUVET_COMMON_HEADERS})
    else()
      target_precompile_headers(${target} REUSE_FROM cuvet_base)
    endif()
  endforeach()
  set(CUVET_FOLDERS ${below} ${ARGN} PARENT_SCOPE)
endfunction()
