# What find_package(lanewise) reads. It gives lanewise::lanewise and lanewise::numerics.
include(CMakeFindDependencyMacro)
find_dependency(fmt)
find_dependency(nlohmann_json)
find_dependency(TBB)
include(${CMAKE_CURRENT_LIST_DIR}/lanewise-targets.cmake)

get_filename_component(lanewise_DROP_IN_DIR ${CMAKE_CURRENT_LIST_DIR}/../../lanewise ABSOLUTE)
get_filename_component(lanewise_COMMAND ${CMAKE_CURRENT_LIST_DIR}/../../../bin/lanewise ABSOLUTE)

# The libraries are static, so only the client can tell them where the JIT is.
file(CONFIGURE OUTPUT ${CMAKE_BINARY_DIR}/lanewise_folder.cpp @ONLY CONTENT [=[
extern "C" [[gnu::weak]] const char* const lanewise_library_folder = R"(@lanewise_DROP_IN_DIR@)";
]=])
set_property(TARGET lanewise::lanewise PROPERTY INTERFACE_SOURCES
             ${CMAKE_BINARY_DIR}/lanewise_folder.cpp)
