find_package(BISON 3.8 REQUIRED)
find_package(FLEX 2.6 REQUIRED)
find_library(LIBDW dw REQUIRED)
find_library(LIBELF elf REQUIRED)
find_library(LIBMD md REQUIRED)
find_library(LIBYAML_CPP yaml-cpp REQUIRED)
find_library(LIBZ z REQUIRED)
find_library(LIBZSTD zstd REQUIRED)
find_path(MSGPACK_INCLUDE msgpack.hpp REQUIRED)

lanewise_layer()
target_link_libraries(lanewise_parser PUBLIC lanewise_ir
                      PRIVATE ${LIBDW} ${LIBELF} ${LIBMD} ${LIBYAML_CPP} ${LIBZ} ${LIBZSTD})
target_compile_definitions(lanewise_parser PRIVATE MSGPACK_NO_BOOST)
target_include_directories(lanewise_parser SYSTEM PRIVATE ${MSGPACK_INCLUDE})
target_include_directories(lanewise_parser SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

# Adds FOLDER/grammar.y and FOLDER/scanner.l. They make NAME_grammar.h and NAME_scanner.h.
function(lanewise_add_grammar name folder)
  set(out ${CMAKE_CURRENT_BINARY_DIR}/${name})
  bison_target(${name}_grammar ${folder}/grammar.y ${out}_grammar.cpp DEFINES_FILE ${out}_grammar.h)
  flex_target(${name}_scanner ${folder}/scanner.l ${out}_scanner.cpp DEFINES_FILE ${out}_scanner.h)
  add_flex_bison_dependency(${name}_scanner ${name}_grammar)
  target_sources(lanewise_parser PRIVATE ${out}_grammar.cpp ${out}_scanner.cpp)
  set_property(SOURCE ${out}_grammar.cpp ${out}_scanner.cpp PROPERTY COMPILE_OPTIONS -Wno-unused)
endfunction()

lanewise_add_grammar(amdgpu amdgpu/text)
lanewise_add_grammar(ptx ptx)
