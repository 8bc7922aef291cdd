add_library(lanewise_fuzzing STATIC EXCLUDE_FROM_ALL exercise.cpp mutate.cpp)
target_link_libraries(lanewise_fuzzing PUBLIC lanewise::lanewise)

# Only a build with LANEWISE_FUZZ can link these.
add_custom_target(fuzzers)
foreach(kind ptx assembly code_object fatbin)
  add_executable(fuzz_${kind} EXCLUDE_FROM_ALL target.cpp)
  target_compile_definitions(fuzz_${kind} PRIVATE LANEWISE_FUZZED_KIND=${kind})
  target_link_libraries(fuzz_${kind} PRIVATE lanewise_fuzzing)
  target_link_options(fuzz_${kind} PRIVATE -fsanitize=fuzzer)
  add_dependencies(fuzzers fuzz_${kind})
endforeach()
