add_executable(test_drop_ins_probe probe/probe.cpp)
target_compile_options(test_drop_ins_probe PRIVATE -O0)
set_target_properties(test_drop_ins_probe PROPERTIES RUNTIME_OUTPUT_DIRECTORY .)
add_test(NAME drop_ins/probe COMMAND sh -c "\"$0\" \"$1\" \"$2\" 2>/dev/null | diff \"$3\" -"
         $<TARGET_FILE:test_drop_ins_probe> $<TARGET_FILE:cuda> $<TARGET_FILE:cudart13>
         ${CMAKE_CURRENT_SOURCE_DIR}/probe/h100.txt)
set_tests_properties(drop_ins/probe PROPERTIES ENVIRONMENT LANEWISE_DEVICE=sm_90)

# A program that was not built with the sanitizers cannot load a library that was.
if(LANEWISE_SANITIZE)
  return()
endif()

set(libraries ${PROJECT_BINARY_DIR}/lib/lanewise)
# Builds program.cu with the command that follows, and runs it on DEVICE.
function(lanewise_program_test name library device)
  add_custom_command(OUTPUT ${name} DEPENDS program.cu runtime.h
                     COMMAND ${ARGN} ${CMAKE_CURRENT_SOURCE_DIR}/program.cu -o ${name})
  add_custom_target(test_drop_ins_${name} ALL DEPENDS ${name})
  add_dependencies(test_drop_ins_${name} ${library})
  add_test(NAME drop_ins/${name} COMMAND ${CMAKE_CURRENT_BINARY_DIR}/${name})
  set_tests_properties(drop_ins/${name} PROPERTIES
                       ENVIRONMENT "LD_LIBRARY_PATH=${libraries};LANEWISE_DEVICE=${device}")
endfunction()

lanewise_program_test(hip_program amdhip64 gfx950 ${CMAKE_CXX_COMPILER} -x hip -O2 -nogpuinc
  -nogpulib -no-hip-rt --offload-arch=gfx942,gfx950 -L${libraries} -lamdhip64)
find_program(LANEWISE_NVCC nvcc)
if(LANEWISE_NVCC)
  lanewise_program_test(cuda_program cudart13 sm_90 ${LANEWISE_NVCC} -cudart shared -arch=sm_80)
endif()
