# Makes the current top-level folder a static library of every .cpp file in it, but for those that
# match EXCLUDE. Its headers are visible only to targets that link it, so an include that points
# the wrong way does not compile.
function(lanewise_layer)
  cmake_parse_arguments(PARSE_ARGV 0 arg "" "EXCLUDE" "")
  cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
  if(arg_EXCLUDE)
    list(FILTER sources EXCLUDE REGEX ${arg_EXCLUDE})
  endif()
  add_library(lanewise_${name} STATIC ${sources})
  lanewise_precompile(lanewise_${name})
  if(LANEWISE_FUZZ)
    target_compile_options(lanewise_${name} PRIVATE -fsanitize=fuzzer-no-link)
  endif()

  set(view ${PROJECT_BINARY_DIR}/layers/${name})
  file(MAKE_DIRECTORY ${view})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${view}/${name} SYMBOLIC)
  target_include_directories(lanewise_${name} PUBLIC $<BUILD_INTERFACE:${view}>)
endfunction()
