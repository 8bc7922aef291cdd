find_package(CLI11 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(lanewise-record ${sources} ../lanewise/output_file.cpp)
target_link_libraries(lanewise-record PRIVATE lanewise_src CLI11::CLI11 ${CMAKE_DL_LIBS})
set_property(SOURCE main.cpp PROPERTY COMPILE_OPTIONS -O0)
