add_subdirectory(lanewise)
add_subdirectory(benchmark)
