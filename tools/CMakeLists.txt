add_subdirectory(lanewise)
