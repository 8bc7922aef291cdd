find_package(TBB REQUIRED)

# Numerics sees none of the project's other headers.
add_library(lanewise_numerics STATIC numerics/convert_array.cpp numerics/vector_level.cpp)
target_compile_options(lanewise_numerics PRIVATE -Wno-pass-failed)

lanewise_layer(EXCLUDE "^numerics/|/vectorised/")
target_link_libraries(lanewise_executive PUBLIC lanewise_ir lanewise_numerics PRIVATE TBB::tbb)

file(GLOB_RECURSE vectorised CONFIGURE_DEPENDS interpreter/vectorised/*.cpp)
lanewise_add_vectorised(lanewise_executive ${vectorised})
