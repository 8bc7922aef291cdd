# Precompiles the standard headers for a target, with any further ones that are named. Reading them
# takes most of the time of a small file. A file with flags of its own needs SKIP_PRECOMPILE_HEADERS.
function(lanewise_precompile target)
  set(headers algorithm array atomic bit charconv cmath cstring deque functional map memory mutex
              optional set span string unordered_map vector fmt/format.h ${ARGN})
  list(TRANSFORM headers REPLACE ".+" "<\\0>")
  target_precompile_headers(${target} PRIVATE ${headers})
  target_compile_options(${target} PRIVATE "SHELL:-Xclang -fno-pch-timestamp")
endfunction()

# Compiles files without optimisation: for code that is cold, and slow to optimise.
function(lanewise_unoptimised)
  set_source_files_properties(${ARGN} PROPERTIES COMPILE_OPTIONS -O0 SKIP_PRECOMPILE_HEADERS ON)
endfunction()
