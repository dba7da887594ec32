# cuvet_nvcc(OUTPUT SOURCE FLAG...) compiles one CUDA source file into the current build folder.

# When pip builds, site-packages is a prefix, and holds NVIDIA's wheels.
find_program(CUVET_NVCC nvcc HINTS ENV CUDA_HOME /usr/local/cuda PATH_SUFFIXES bin nvidia/cu13/bin
             REQUIRED)
file(REAL_PATH ${CUVET_NVCC} CUVET_CUDA_ROOT)
cmake_path(GET CUVET_CUDA_ROOT PARENT_PATH CUVET_CUDA_ROOT)
cmake_path(GET CUVET_CUDA_ROOT PARENT_PATH CUVET_CUDA_ROOT)

function(cuvet_nvcc output source)
  cmake_path(ABSOLUTE_PATH source)
  # NVIDIA's wheels keep their libraries in lib/, where nvcc does not look.
  add_custom_command(
    OUTPUT ${output}
    COMMAND ${CUVET_NVCC} -L${CUVET_CUDA_ROOT}/lib ${source} -o ${output} ${ARGN}
    DEPENDS ${source}
    COMMENT "nvcc ${output}"
    VERBATIM)
endfunction()
