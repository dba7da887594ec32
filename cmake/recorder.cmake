# The library that `trace` has the driver load into other programs. It is embedded in cuvet. It
# needs only glibc and exports one name, so that it cannot clash with anything there.

file(GLOB recorder_files CONFIGURE_DEPENDS src/recorder/*.cpp src/recorder/*.h)
add_library(cuvet_recorder MODULE ${recorder_files})
set_target_properties(cuvet_recorder PROPERTIES OUTPUT_NAME cuvet-recorder UNITY_BUILD ON
                      UNITY_BUILD_BATCH_SIZE 0 CXX_VISIBILITY_PRESET hidden)
target_include_directories(cuvet_recorder PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_options(cuvet_recorder PRIVATE -O2 -fno-exceptions -fno-sanitize=all)
target_link_libraries(cuvet_recorder PRIVATE cuvet_old_glibc Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(cuvet_recorder PRIVATE -fno-sanitize=all -static-libstdc++ -static-libgcc -s
                    LINKER:--gc-sections,-z,nodelete,-z,defs
                    LINKER:--version-script=${PROJECT_SOURCE_DIR}/src/recorder/exports.map)

cuvet_embed(cuvet_commands_trace embedded_recorder ${PROJECT_BINARY_DIR}/libcuvet-recorder.so)
add_dependencies(cuvet_commands_trace cuvet_recorder)
