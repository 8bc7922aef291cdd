find_package(CLI11 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(lanewise ${sources})
target_link_libraries(lanewise PRIVATE lanewise::lanewise CLI11::CLI11)
set_property(SOURCE main.cpp PROPERTY COMPILE_DEFINITIONS LANEWISE_VERSION="${PROJECT_VERSION}")
lanewise_precompile(lanewise filesystem)
lanewise_unoptimised(main.cpp)

# `lanewise coverage` reads the tests' recordings, as one string.
file(GLOB recordings CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tests/recordings/*
     ${PROJECT_SOURCE_DIR}/tests/executive/mma/*.digests)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${recordings})
set(recorded "")
foreach(recording IN LISTS recordings)
  file(READ ${recording} text)
  string(APPEND recorded "${text}\n")
endforeach()
file(CONFIGURE OUTPUT recordings.inc CONTENT [[R"recorded(@recorded@)recorded"]] @ONLY)
target_include_directories(lanewise SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
