# This example is about cuda_fp4.h, so it is built only where there is a CUDA toolkit that has it.
find_package(CUDAToolkit 12.8 QUIET)
if(NOT CUDAToolkit_FOUND)
  return()
endif()

set(kernels ${CMAKE_CURRENT_BINARY_DIR}/kernels)
foreach(target sm_90 sm_100a)
  add_custom_command(
    OUTPUT ${kernels}_${target}.ptx
    COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} -ptx -arch=${target} ${CMAKE_CURRENT_SOURCE_DIR}/kernels.cu
            -o ${kernels}_${target}.ptx
    DEPENDS kernels.cu)
endforeach()
add_executable(fp4_casts main.cpp ${kernels}_sm_90.ptx ${kernels}_sm_100a.ptx)
target_link_libraries(fp4_casts PRIVATE lanewise::lanewise)
target_compile_definitions(fp4_casts PRIVATE KERNELS="${kernels}")
set_target_properties(fp4_casts PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_test(NAME examples/fp4_casts COMMAND fp4_casts)
