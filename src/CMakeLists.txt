find_package(TBB REQUIRED)

lanewise_layer(EXCLUDE "^(driver|cuda|cudart|hip|ocelot|redirect|python)/")
target_include_directories(lanewise_src PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_link_libraries(lanewise_src PUBLIC lanewise_ir lanewise_parser lanewise_executive PRIVATE TBB::tbb)
find_package(nlohmann_json REQUIRED)
target_link_libraries(lanewise_src PRIVATE nlohmann_json::nlohmann_json ${LIBMD})
lanewise_unoptimised(findings.cpp fuzz/report_json.cpp)
add_library(lanewise::lanewise ALIAS lanewise_src)

include(drop_ins.cmake)
