# cuvet_gpu_modules(TARGET FUNCTION NAME:LOWEST...) embeds the kernels of src/measure/kernels/NAME.cu
# twice: as NAME.ptx for the LOWEST architecture that has their instructions, and as NAME.fatbin, with
# a cubin from that PTX for it and for each later architecture that the compiler knows.

execute_process(COMMAND ${CUVET_NVCC} --list-gpu-code OUTPUT_VARIABLE known COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "[0-9]+" CUVET_KNOWN_SMS "${known}")

function(cuvet_gpu_modules target function)
  set(folder ${PROJECT_SOURCE_DIR}/src/measure/kernels)
  file(GLOB headers CONFIGURE_DEPENDS ${folder}/*.h ${folder}/*.cuh)
  set(files "")
  foreach(module ${ARGN})
    string(REGEX MATCH "(.*):(.*)" _ ${module})
    set(name ${CMAKE_MATCH_1})
    set(lowest ${CMAKE_MATCH_2})
    set(codes -gencode arch=compute_${lowest},code=sm_${lowest})
    foreach(sm ${CUVET_KNOWN_SMS})
      if(NOT lowest MATCHES "a$" AND sm GREATER lowest)
        list(APPEND codes -gencode arch=compute_${lowest},code=sm_${sm})
      endif()
    endforeach()
    set(stem ${PROJECT_BINARY_DIR}/generated/${name})
    add_custom_command(
      OUTPUT ${stem}.ptx ${stem}.fatbin
      COMMAND ${CUVET_NVCC} -std=c++20 -I${PROJECT_SOURCE_DIR}/src -Werror all-warnings -ptx
              -arch=compute_${lowest} ${folder}/${name}.cu -o ${stem}.ptx
      COMMAND ${CUVET_NVCC} -fatbin -Xfatbin -compress-all ${codes} ${stem}.ptx -o ${stem}.fatbin
      DEPENDS ${folder}/${name}.cu ${headers}
      COMMENT "nvcc ${name}.cu"
      VERBATIM)
    list(APPEND files ${stem}.ptx ${stem}.fatbin)
  endforeach()
  cuvet_embed(${target} ${function} ${files})
endfunction()
