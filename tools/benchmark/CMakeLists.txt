find_package(benchmark REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(lanewise_benchmark EXCLUDE_FROM_ALL ${sources})
target_link_libraries(lanewise_benchmark PRIVATE lanewise::lanewise benchmark::benchmark_main)
add_custom_target(benchmark COMMAND lanewise_benchmark USES_TERMINAL)
