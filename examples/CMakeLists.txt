# Builds NAME/kernels.hip for a chip and NAME/main.cpp as its host, and tests both variants. The
# faulty one must print a line that matches FINDING.
function(lanewise_example name chip finding)
  set(source ${CMAKE_CURRENT_SOURCE_DIR}/${name}/kernels.hip)
  set(code ${CMAKE_CURRENT_BINARY_DIR}/${name}.hsaco)
  file(GLOB headers common/device.h ${name}/*.h)
  add_custom_command(
    OUTPUT ${code}
    COMMAND ${CMAKE_CXX_COMPILER} -x hip -std=c++20 -O3 --offload-arch=${chip} --offload-device-only
            --no-gpu-bundle-output -nogpuinc -nogpulib ${source} -o ${code}
    DEPENDS ${source} ${headers})
  add_executable(${name} ${name}/main.cpp ${code})
  target_link_libraries(${name} PRIVATE lanewise::lanewise)
  target_compile_definitions(${name} PRIVATE CODE_OBJECT="${code}")
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

  add_test(NAME examples/${name} COMMAND ${name})
  add_test(NAME examples/${name}/faulty COMMAND ${name} --faulty)
  set_tests_properties(examples/${name}/faulty PROPERTIES PASS_REGULAR_EXPRESSION "${finding}")
endfunction()

lanewise_example(fp4_tiles gfx950 "FAILED.*\n  block 0, wave 0, lane 1: ")
lanewise_example(fp8_gemm gfx942 "FAILED.*nan, not ")
lanewise_example(mx_gemm gfx950 "MXFP4 +ok\nMXFP8 +FAILED")
add_subdirectory(fp4_casts)

add_test(NAME examples/saxpy
         COMMAND lanewise run ${CMAKE_CURRENT_SOURCE_DIR}/saxpy.ptx --block 8 s32:8 f32:2.5
                 x=f32[8]:iota y=f32[8]:ones --expect y=iota:1,2.5)
