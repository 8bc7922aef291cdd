# The drop-in libraries. Each is a thin table of calls over liblanewise-driver.so, which holds the
# emulator and all state, so that a program may mix them.
set(folder ${CMAKE_CURRENT_LIST_DIR})

# Makes a shared library in lib/lanewise. EXPORTS is the text of its version script.
function(lanewise_shared_library target name version exports)
  set(script ${CMAKE_CURRENT_BINARY_DIR}/${target}.map)
  file(CONFIGURE OUTPUT ${script} CONTENT "${exports}\n")
  add_library(${target} SHARED ${ARGN})
  target_link_libraries(${target} PRIVATE lanewise_src)
  target_link_options(${target} PRIVATE LINKER:--version-script=${script} LINKER:-z,nodelete
                      LINKER:--as-needed LINKER:-Bsymbolic)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} LINK_DEPENDS ${script}
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/lanewise
                        BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN)
  if(version)
    set_target_properties(${target} PROPERTIES SOVERSION ${version})
  endif()
  set_property(GLOBAL APPEND PROPERTY LANEWISE_DROP_INS ${target})
endfunction()

# Gives each name in FRONT/missing.txt a function that fails and names itself.
function(lanewise_missing_calls front api)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${folder}/${front}/missing.txt)
  file(READ ${folder}/${front}/missing.txt names)
  string(REGEX REPLACE "#[^\n]*" "" names "${names}")
  string(REGEX REPLACE "[A-Za-z0-9_]+" "MISSING(${api}, \\0)" rows "${names}")
  set(source ${CMAKE_CURRENT_BINARY_DIR}/${front}_missing.cpp)
  file(CONFIGURE OUTPUT ${source} CONTENT "#include \"src/driver/missing.h\"\n${rows}")
  set(${front}_missing ${source} PARENT_SCOPE)
endfunction()

file(GLOB sources CONFIGURE_DEPENDS ${folder}/driver/*.cpp)
lanewise_shared_library(lanewise_driver lanewise-driver ""
  "{ global: _ZN8lanewise6driver*; _ZNK8lanewise6driver*; _ZT?N8lanewise6driver*; local: *; };"
  ${sources})
set_target_properties(lanewise_driver PROPERTIES CXX_VISIBILITY_PRESET default
                      VISIBILITY_INLINES_HIDDEN ON)
lanewise_precompile(lanewise_driver)

lanewise_missing_calls(cuda cuda_driver)
file(GLOB sources CONFIGURE_DEPENDS ${folder}/cuda/*.cpp)
lanewise_shared_library(cuda cuda 1 "{ global: cu*; local: *; };" ${sources} ${cuda_missing})
target_link_libraries(cuda PRIVATE lanewise_driver)

lanewise_missing_calls(cudart cuda_runtime)
add_library(lanewise_cudart OBJECT ${folder}/cudart/cudart.cpp ${cudart_missing})
target_link_libraries(lanewise_cudart PRIVATE lanewise_src)
foreach(version 12 13)
  lanewise_shared_library(cudart${version} cudart "" 
    "libcudart.so.${version} { global: cuda*; __cuda*; local: *; };"
    ${folder}/cudart/version_${version}.cpp $<TARGET_OBJECTS:lanewise_cudart>)
  set_target_properties(cudart${version} PROPERTIES SUFFIX .so.${version})
  target_link_libraries(cudart${version} PRIVATE lanewise_driver cuda)
endforeach()

# The loader lets a symbol that has no version stand for any version that its library defines.
set(versions "hip_4.2 { local: _ZN*; _ZS*; _ZT*; _ZZ*; _ZG*; };")
foreach(version 4.3 4.4 4.5 5.0 5.1 5.2 5.3 5.5 5.6 6.0 6.1 6.2 6.3 6.4 6.5 7.0 7.1 7.2)
  string(APPEND versions "\nhip_${version} {};")
endforeach()
lanewise_missing_calls(hip hip)
lanewise_shared_library(amdhip64 amdhip64 7 "${versions}" ${folder}/hip/hip.cpp ${hip_missing})
target_link_libraries(amdhip64 PRIVATE lanewise_driver)

file(GLOB sources CONFIGURE_DEPENDS ${folder}/ocelot/*.cpp)
lanewise_shared_library(gpuocelot gpuocelot 1 "{ global: ptx_run; local: *; };" ${sources})

add_library(lanewise_redirect MODULE ${folder}/redirect/redirect.cpp)
target_compile_options(lanewise_redirect PRIVATE -fno-sanitize=all)
target_link_options(lanewise_redirect PRIVATE -fno-sanitize=all LINKER:--as-needed)
set_target_properties(lanewise_redirect PROPERTIES OUTPUT_NAME lanewise-redirect
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/lanewise)

file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/lib/lanewise)
file(CREATE_LINK libcudart.so.13 ${PROJECT_BINARY_DIR}/lib/lanewise/libcudart.so SYMBOLIC)
file(CREATE_LINK libamdhip64.so.7 ${PROJECT_BINARY_DIR}/lib/lanewise/libamdhip64.so.6 SYMBOLIC)
