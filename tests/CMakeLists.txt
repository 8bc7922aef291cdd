find_package(GTest REQUIRED)
find_program(LANEWISE_LLVM_MC NAMES llvm-mc-22 llvm-mc REQUIRED)
find_program(LANEWISE_LLD NAMES ld.lld-22 ld.lld REQUIRED)

file(GLOB support CONFIGURE_DEPENDS support/*.cpp)
add_library(lanewise_test_support STATIC ${support})
target_include_directories(lanewise_test_support PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_definitions(lanewise_test_support PUBLIC LANEWISE_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                           LANEWISE_BINARY_DIR="${PROJECT_BINARY_DIR}")
target_compile_definitions(lanewise_test_support PRIVATE LANEWISE_LLVM_MC="${LANEWISE_LLVM_MC}"
                           LANEWISE_LLD="${LANEWISE_LLD}" LANEWISE_CLANG="${CMAKE_CXX_COMPILER}")
target_link_libraries(lanewise_test_support PUBLIC lanewise::lanewise GTest::gmock_main)
# Tests are quicker to run unoptimised than to optimise. Those that use slow references are not.
target_compile_options(lanewise_test_support PRIVATE -O0)
lanewise_precompile(lanewise_test_support filesystem random gmock/gmock.h)

# Makes one program of the .cpp files in FOLDER, linked with any further arguments. Unless ONCE is
# given it runs on each vector level, and is skipped on those that the host lacks.
function(lanewise_tests folder)
  cmake_parse_arguments(PARSE_ARGV 1 arg "ONCE;OPTIMISED" "" "")
  string(REPLACE / _ name test_${folder})
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_executable(${name} ${sources})
  target_link_libraries(${name} PRIVATE lanewise_test_support ${arg_UNPARSED_ARGUMENTS})
  if(arg_OPTIMISED)
    target_compile_options(${name} PRIVATE -O1)
  else()
    target_compile_options(${name} PRIVATE -O0)
    target_precompile_headers(${name} REUSE_FROM lanewise_test_support)
  endif()
  target_compile_options(${name} PRIVATE -fPIC)  # As the precompiled header was.
  set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE OFF RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  if(arg_ONCE)
    add_test(NAME ${folder} COMMAND ${name})
    return()
  endif()
  foreach(level IN LISTS LANEWISE_VECTOR_LEVELS)
    add_test(NAME ${folder}@${level} COMMAND ${name})
    set_tests_properties(${folder}@${level} PROPERTIES ENVIRONMENT LANEWISE_VECTOR=${level}
                         SKIP_REGULAR_EXPRESSION "this processor lacks the vector level")
  endforeach()
endfunction()

lanewise_tests(async cuda)
lanewise_tests(executive/checks ONCE)
lanewise_tests(executive/interpreter)
if(LANEWISE_JIT)
  lanewise_tests(executive/jit)
  add_dependencies(test_executive_jit lanewise_jit)
endif()
lanewise_tests(executive/mfma)
lanewise_tests(executive/precision)
lanewise_tests(ir ONCE)
lanewise_tests(parser/amdgpu/input ONCE ${LIBZ} ${LIBZSTD})
lanewise_tests(parser/amdgpu/vector)
lanewise_tests(parser/amdgpu)
lanewise_tests(parser/ptx)
lanewise_tests(random ONCE)
lanewise_tests(src ONCE)
add_dependencies(test_src cuda cudart12 cudart13 amdhip64)
add_subdirectory(drop_ins)
lanewise_tests(parser/fatbin ONCE ${LIBLZ4} ${LIBZSTD})
lanewise_tests(executive/numerics ONCE OPTIMISED)
lanewise_tests(tools/lanewise ONCE)
add_dependencies(test_tools_lanewise lanewise)

file(GLOB recordings CONFIGURE_DEPENDS recordings/*.txt recordings/*.ptx)
foreach(level IN LISTS LANEWISE_VECTOR_LEVELS)
  add_test(NAME recordings@${level} COMMAND lanewise-record $<TARGET_FILE:cuda> ${recordings})
  set_tests_properties(recordings@${level} PROPERTIES ENVIRONMENT LANEWISE_VECTOR=${level}
                       SKIP_REGULAR_EXPRESSION "this processor lacks the vector level")
endforeach()

lanewise_tests(executive/mma)
# An interpreter that was not built with the sanitizers cannot load a library that was.
if(NOT LANEWISE_SANITIZE)
  find_package(Python3 3.10 REQUIRED)
  add_dependencies(test_executive_mma cuda)
  foreach(level IN LISTS LANEWISE_VECTOR_LEVELS)
    add_test(NAME matrix_recording@${level}
             COMMAND ${Python3_EXECUTABLE} -B ${PROJECT_SOURCE_DIR}/tools/record_matrix.py check
                     $<TARGET_FILE:cuda> ${CMAKE_CURRENT_SOURCE_DIR}/executive/mma/h100.digests)
    set_tests_properties(matrix_recording@${level} PROPERTIES
                         ENVIRONMENT "LANEWISE_VECTOR=${level};LANEWISE_DEVICE=sm_90"
                         SKIP_REGULAR_EXPRESSION "this processor lacks the vector level")
  endforeach()
endif()

if(TARGET lanewise_python)
  add_test(NAME python COMMAND ${LANEWISE_PYTHON} -B -m pytest -q -p no:cacheprovider
                               ${CMAKE_CURRENT_SOURCE_DIR}/python)
  add_test(NAME oracles COMMAND ${LANEWISE_PYTHON} -B
           ${PROJECT_SOURCE_DIR}/tools/oracles/check_converter.py $<TARGET_FILE:lanewise_oracles> --quick)
  set_tests_properties(python oracles PROPERTIES ENVIRONMENT PYTHONPATH=${PROJECT_BINARY_DIR}/python)
endif()
if(NOT LANEWISE_SANITIZE)
  add_test(NAME install COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/install/check ${CMAKE_COMMAND}
                                ${PROJECT_BINARY_DIR})
endif()
