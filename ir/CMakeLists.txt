lanewise_layer()
target_include_directories(lanewise_ir PUBLIC include)
target_link_libraries(lanewise_ir PUBLIC fmt::fmt)
