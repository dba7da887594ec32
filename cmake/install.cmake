# What is installed, and the .deb and tarball of it. The components are `program` and `library`.

include(CMakePackageConfigHelpers)

# The program describes its own flags.
set(share ${PROJECT_BINARY_DIR}/share)
set(kinds man bash zsh fish)
set(pages man/man1/cuvet.1 bash-completion/completions/cuvet zsh/site-functions/_cuvet
    fish/vendor_completions.d/cuvet.fish)
list(TRANSFORM pages PREPEND ${share}/)
foreach(kind page IN ZIP_LISTS kinds pages)
  cmake_path(GET page PARENT_PATH folder)
  file(MAKE_DIRECTORY ${folder})
  add_custom_command(OUTPUT ${page} COMMAND cuvet --generate ${kind} > ${page} DEPENDS cuvet
                     COMMENT "cuvet --generate ${kind}" VERBATIM)
endforeach()

set(notices ${share}/doc/cuvet/THIRD-PARTY-NOTICES)
execute_process(COMMAND g++ -print-file-name=libstdc++.a OUTPUT_VARIABLE runtime
                OUTPUT_STRIP_TRAILING_WHITESPACE)
set(linked ${CUVET_STATIC_LIBRARIES} ${CUVET_HEADER_LIBRARIES} ${runtime})
add_custom_command(
  OUTPUT ${notices}
  COMMAND ${CMAKE_COMMAND} -DOUTPUT=${notices} "-DFILES=${linked}"
          -P ${CMAKE_CURRENT_LIST_DIR}/notices.cmake
  DEPENDS ${linked} ${CMAKE_CURRENT_LIST_DIR}/notices.cmake
  COMMENT "Gathering notices"
  VERBATIM)
add_custom_target(cuvet_share ALL DEPENDS ${pages} ${notices})

function(cuvet_install_program bin data)
  install(TARGETS cuvet DESTINATION ${bin} ${ARGN})
  install(DIRECTORY ${share} DESTINATION ${data} ${ARGN})
  install(FILES README.md DESTINATION ${data}/share/doc/cuvet ${ARGN})
  install(DIRECTORY docs examples DESTINATION ${data}/share/doc/cuvet ${ARGN})
endfunction()

cuvet_install_program(bin . COMPONENT program)
if(SKBUILD)
  cuvet_install_program(${SKBUILD_SCRIPTS_DIR} ${SKBUILD_DATA_DIR} COMPONENT wheel EXCLUDE_FROM_ALL)
endif()

configure_package_config_file(cmake/cuvet-config.cmake.in cuvet-config.cmake
                              INSTALL_DESTINATION lib/cmake/cuvet NO_SET_AND_CHECK_MACRO)
write_basic_package_version_file(cuvet-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/libcuvet.a DESTINATION lib COMPONENT library)
install(FILES src/api/cuvet.h DESTINATION include/cuvet COMPONENT library)
install(FILES ${PROJECT_BINARY_DIR}/cuvet-config.cmake
              ${PROJECT_BINARY_DIR}/cuvet-config-version.cmake
        DESTINATION lib/cmake/cuvet COMPONENT library)

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_FILE_NAME cuvet-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_CONTACT "The cuvet developers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "vets CUDA software against GPUs and drivers")
set(CPACK_PACKAGE_DESCRIPTION "cuvet tells whether a CUDA library, wheel, environment or container
image will run on a GPU and driver, what is wrong if not, and how to fix it.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS patchelf)
set(CPACK_DEBIAN_COMPRESSION_TYPE xz)
include(CPack)
