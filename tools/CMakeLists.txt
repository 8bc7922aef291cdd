add_subdirectory(demo)
add_subdirectory(lanewise)
add_subdirectory(benchmark)
add_subdirectory(recorder)
