find_package(benchmark REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(lanewise_benchmark EXCLUDE_FROM_ALL ${sources})
target_link_libraries(lanewise_benchmark PRIVATE lanewise::lanewise cuda gpuocelot benchmark::benchmark_main)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set_property(SOURCE approximate.cpp PROPERTY COMPILE_OPTIONS ${lanewise_avx2_flags}
               -fveclib=libmvec -mllvm -inline-threshold=2000)
endif()
set_property(SOURCE fuzz.cpp PROPERTY COMPILE_DEFINITIONS LANEWISE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
add_custom_target(benchmark COMMAND lanewise_benchmark USES_TERMINAL)
