lanewise_layer()
target_include_directories(lanewise_ir PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_compile_features(lanewise_ir PUBLIC cxx_std_20)
target_link_libraries(lanewise_ir PUBLIC fmt::fmt)
