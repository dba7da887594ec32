# Instrumented builds, which `./dev sanitize` and `./dev fuzz` make with clang.

set(CUVET_SANITIZE "" CACHE STRING "Instrument for `address` (with UBSan and libFuzzer) or `thread`")

if(CUVET_SANITIZE STREQUAL "address")
  set(sanitizers -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all)
elseif(CUVET_SANITIZE STREQUAL "thread")
  set(sanitizers -fsanitize=thread)
elseif(CUVET_SANITIZE)
  message(FATAL_ERROR "CUVET_SANITIZE must be address or thread")
endif()

# All that links cuvet_third_party is instrumented. Stand-ins for the driver, and other code that
# gets loaded into programs not our own, stay plain.
if(CUVET_SANITIZE)
  # The assertions catch an index past the size of a vector or view but inside its allocation.
  target_compile_definitions(cuvet_third_party PUBLIC _GLIBCXX_ASSERTIONS CUVET_SANITIZED)
  target_compile_options(cuvet_third_party PUBLIC ${sanitizers}
                         $<IF:$<BOOL:$<TARGET_PROPERTY:CUVET_UNOPTIMISED>>,-O0,-O1>
                         -gline-tables-only -fno-omit-frame-pointer)
  target_link_options(cuvet_third_party PUBLIC ${sanitizers})
endif()

# Optimising instrumented code takes long, and pays only where the inner loops are.
function(cuvet_sanitize_without_optimising)
  if(CUVET_SANITIZE)
    set_target_properties(${ARGN} PROPERTIES CUVET_UNOPTIMISED ON DISABLE_PRECOMPILE_HEADERS ON)
  endif()
endfunction()
