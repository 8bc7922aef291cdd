find_package(TBB REQUIRED)

# Numerics sees none of the project's other headers.
add_library(lanewise_numerics STATIC numerics/convert_array.cpp numerics/vector_level.cpp)
target_compile_options(lanewise_numerics PRIVATE -Wno-pass-failed)
target_compile_features(lanewise_numerics PUBLIC cxx_std_20)

lanewise_layer(EXCLUDE "^numerics/|/vectorised/|^jit/compiler/")
target_link_libraries(lanewise_executive PUBLIC lanewise_ir lanewise_numerics PRIVATE TBB::tbb)

file(GLOB_RECURSE vectorised CONFIGURE_DEPENDS interpreter/vectorised/*.cpp)
lanewise_add_vectorised(lanewise_executive ${vectorised})

find_program(LANEWISE_LLVM_CONFIG NAMES llvm-config-22)
find_path(LANEWISE_LLVM_HEADERS llvm/ExecutionEngine/Orc/LLJIT.h PATHS /usr/lib/llvm-22/include)
include(CMakeDependentOption)
cmake_dependent_option(LANEWISE_JIT "Build the JIT" ON
  "LANEWISE_LLVM_CONFIG;LANEWISE_LLVM_HEADERS;NOT LANEWISE_SANITIZE;CMAKE_SYSTEM_PROCESSOR MATCHES x86_64" OFF)
if(LANEWISE_JIT)
  add_subdirectory(jit/compiler)
endif()
