set(ptx ${CMAKE_CURRENT_BINARY_DIR}/gemm.ptx)
set(code_object ${CMAKE_CURRENT_BINARY_DIR}/gemm.hsaco)
set(compile ${CMAKE_CXX_COMPILER} -O2 -nogpuinc -nogpulib --offload-device-only)

# An empty CUDA path keeps the output the same whether or not a toolkit is installed.
add_custom_command(
  OUTPUT ${ptx}
  COMMAND ${compile} --offload-arch=sm_90 --cuda-path=${CMAKE_CURRENT_BINARY_DIR}
          --cuda-feature=+ptx84 -S ${CMAKE_CURRENT_SOURCE_DIR}/gemm.cu -o ${ptx}
  DEPENDS gemm.cu)
add_custom_command(
  OUTPUT ${code_object}
  COMMAND ${compile} --offload-arch=gfx942 --no-gpu-bundle-output
          ${CMAKE_CURRENT_SOURCE_DIR}/gemm.hip -o ${code_object}
  DEPENDS gemm.hip)

add_executable(lanewise_demo demo.cpp ${ptx} ${code_object})
target_link_libraries(lanewise_demo PRIVATE lanewise::lanewise)
target_compile_definitions(lanewise_demo PRIVATE LANEWISE_DEMO_DIR="${CMAKE_CURRENT_BINARY_DIR}")
set_target_properties(lanewise_demo PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_custom_target(demo COMMAND lanewise_demo USES_TERMINAL)
