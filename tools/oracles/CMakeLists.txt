find_library(LIBMPFR mpfr REQUIRED)
add_library(lanewise_oracles MODULE oracles.cpp)
target_link_libraries(lanewise_oracles PRIVATE ${LIBMPFR})

find_path(LANEWISE_CUDA_HEADERS cuda_fp4.h PATHS ENV CUDA_HOME /usr/local/cuda PATH_SUFFIXES include)
if(LANEWISE_CUDA_HEADERS)
  target_include_directories(lanewise_oracles SYSTEM PRIVATE ${LANEWISE_CUDA_HEADERS})
  target_compile_definitions(lanewise_oracles PRIVATE LANEWISE_CUDA_HEADERS)
endif()
