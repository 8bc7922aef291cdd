if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(all_levels portable avx2 avx512)
else()
  set(all_levels portable)
endif()
set(LANEWISE_VECTOR_LEVELS "${all_levels}" CACHE STRING "The vector levels to build")

set(lanewise_avx2_flags -march=x86-64-v3)
set(lanewise_avx512_flags -march=x86-64-v4 -mprefer-vector-width=512)

# Builds sources once for each vector level and adds them to a target. Each build is merged into one
# object that exports only lanewise_add_LEVEL_handlers. Otherwise the linker would keep a single
# copy of each inline function, and portable code could end up calling an AVX-512 one.
function(lanewise_add_vectorised target)
  foreach(level IN LISTS LANEWISE_VECTOR_LEVELS)
    set(objects ${target}_${level})
    set(entry lanewise_add_${level}_handlers)
    set(merged ${CMAKE_CURRENT_BINARY_DIR}/${level}.o)
    add_library(${objects} OBJECT ${ARGN})
    lanewise_precompile(${objects})
    target_include_directories(${objects} PRIVATE $<TARGET_PROPERTY:${target},INCLUDE_DIRECTORIES>)
    target_compile_definitions(${objects} PRIVATE $<TARGET_PROPERTY:fmt::fmt,INTERFACE_COMPILE_DEFINITIONS>)
    if(NOT LANEWISE_SANITIZE)
      # A loop over lanes vectorises only once its lane function is inlined, however long that is.
      target_compile_options(${objects} PRIVATE "SHELL:-mllvm -inline-threshold=2000")
    endif()
    target_compile_options(${objects} PRIVATE ${lanewise_${level}_flags} -Wno-psabi -Wno-pass-failed
                           -Wno-c++23-lambda-attributes)
    set_property(SOURCE interpreter/vectorised/entry.cpp PROPERTY COMPILE_DEFINITIONS
                 LANEWISE_ENTRY=$<TARGET_PROPERTY:LANEWISE_ENTRY>)
    set_target_properties(${objects} PROPERTIES LANEWISE_ENTRY ${entry})
    add_custom_command(
      OUTPUT ${merged}
      COMMAND ${CMAKE_LINKER} -r --force-group-allocation -o ${merged}
              "$<FILTER:$<TARGET_OBJECTS:${objects}>,EXCLUDE,pch$>"
      COMMAND ${CMAKE_OBJCOPY} --keep-global-symbol=${entry}
              --keep-global-symbol=___asan_globals_registered ${merged}
      DEPENDS ${objects} $<TARGET_OBJECTS:${objects}>
      COMMAND_EXPAND_LISTS)
    target_sources(${target} PRIVATE ${merged})
    string(APPEND built "LANEWISE_LEVEL(${level}) ")
  endforeach()
  set_property(SOURCE interpreter/registry.cpp PROPERTY COMPILE_OPTIONS "-DLANEWISE_BUILT_LEVELS=${built}")
endfunction()
