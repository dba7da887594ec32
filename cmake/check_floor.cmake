# Fails if one of FILES includes a header from a folder that is not in ALLOWED.

cmake_minimum_required(VERSION 3.25)

foreach(file ${FILES})
  file(STRINGS ${file} includes REGEX "^#include \"")
  foreach(line ${includes})
    string(REGEX REPLACE "^#include \"((commands/)?[^/\"]*).*" "\\1" folder "${line}")
    if(NOT folder IN_LIST ALLOWED)
      message(FATAL_ERROR "${file}: ${line} reaches a folder that is not on a lower floor")
    endif()
  endforeach()
endforeach()
