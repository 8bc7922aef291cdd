find_package(TBB REQUIRED)

lanewise_layer(EXCLUDE "^(driver|cuda|cudart|hip|python)/")
target_include_directories(lanewise_src PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_link_libraries(lanewise_src PUBLIC lanewise_ir lanewise_parser lanewise_executive PRIVATE TBB::tbb)
find_package(nlohmann_json REQUIRED)
target_link_libraries(lanewise_src PRIVATE nlohmann_json::nlohmann_json ${LIBMD})
set_property(SOURCE findings.cpp fuzz/report_json.cpp PROPERTY COMPILE_OPTIONS -O0)  # Slow to optimise, and cold.
add_library(lanewise::lanewise ALIAS lanewise_src)

# Builds FOLDER as libNAME.so.VERSION, exporting only the symbols that start with PREFIX.
function(lanewise_drop_in name version folder prefix)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  set(exports ${CMAKE_CURRENT_BINARY_DIR}/${name}.map)
  file(CONFIGURE OUTPUT ${exports} CONTENT "{ global: ${prefix}*; local: *; };\n")
  add_library(${name} SHARED ${sources})
  target_link_libraries(${name} PRIVATE lanewise_src)
  target_link_options(${name} PRIVATE LINKER:--version-script=${exports} LINKER:-z,nodelete)
  set_target_properties(${name} PROPERTIES SOVERSION ${version}
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/lanewise)
endfunction()

include(drop_ins.cmake)
