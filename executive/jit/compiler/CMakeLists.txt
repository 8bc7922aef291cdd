# liblanewise_jit.so. LLVM is linked in and hidden, since a client may load an LLVM of its own.
function(llvm_config variable)
  execute_process(COMMAND ${LANEWISE_LLVM_CONFIG} ${ARGN} OUTPUT_VARIABLE words
                  COMMAND_ERROR_IS_FATAL ANY)
  separate_arguments(words UNIX_COMMAND ${words})
  set(${variable} ${words} PARENT_SCOPE)
endfunction()
llvm_config(archives --link-static --libfiles orcjit x86codegen bitreader)

set(headers $<TARGET_PROPERTY:lanewise_executive,INCLUDE_DIRECTORIES>)
add_library(lanewise_lane_functions OBJECT lane_functions.cpp)
target_include_directories(lanewise_lane_functions PRIVATE ${headers})
target_compile_options(lanewise_lane_functions PRIVATE -emit-llvm -O2 -g0 -fno-vectorize
                       -fno-slp-vectorize -Wno-c++23-lambda-attributes "SHELL:-mllvm -inline-threshold=2000")

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX lane_functions)
set(bitcode ${CMAKE_CURRENT_BINARY_DIR}/lane_functions.bc)
add_custom_command(OUTPUT ${bitcode}
                   COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_OBJECTS:lanewise_lane_functions> ${bitcode}
                   DEPENDS lanewise_lane_functions $<TARGET_OBJECTS:lanewise_lane_functions>)
set_source_files_properties(bitcode.cpp PROPERTIES OBJECT_DEPENDS ${bitcode}
                            COMPILE_OPTIONS "--embed-dir=${CMAKE_CURRENT_BINARY_DIR}")

add_library(lanewise_jit MODULE ${sources})
target_include_directories(lanewise_jit PRIVATE ${headers})
target_include_directories(lanewise_jit SYSTEM PRIVATE ${LANEWISE_LLVM_HEADERS})
target_compile_options(lanewise_jit PRIVATE -O1 -Wno-invalid-offsetof -Wno-c23-extensions)
lanewise_precompile(lanewise_jit llvm/IR/IRBuilder.h llvm/IR/Module.h)
target_link_libraries(lanewise_jit PRIVATE ${archives} lanewise_ir z zstd)
target_link_options(lanewise_jit PRIVATE LINKER:--exclude-libs=ALL,--gc-sections,-z,defs)
set_target_properties(lanewise_jit PROPERTIES
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/lanewise)
