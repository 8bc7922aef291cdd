find_package(CLI11 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(lanewise ${sources})
target_link_libraries(lanewise PRIVATE lanewise::lanewise CLI11::CLI11)
set_property(SOURCE main.cpp PROPERTY COMPILE_DEFINITIONS LANEWISE_VERSION="${PROJECT_VERSION}")
# CLI11 is slow to optimise, and runs once.
set_property(SOURCE main.cpp PROPERTY COMPILE_OPTIONS -O0)
