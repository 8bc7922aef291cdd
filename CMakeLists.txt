cmake_minimum_required(VERSION 3.25)

# The interpreter needs Clang's vector types and guaranteed tail calls.
if(NOT DEFINED CMAKE_CXX_COMPILER)
  find_program(CMAKE_CXX_COMPILER NAMES clang++-22 clang++ REQUIRED)
endif()
project(lanewise VERSION 0.1.0 LANGUAGES CXX)
if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "Clang" OR CMAKE_CXX_COMPILER_VERSION VERSION_LESS 22)
  message(FATAL_ERROR "Lanewise builds with Clang 22 or later; `make` installs it on Debian.")
endif()

option(LANEWISE_TESTS "Build the tests" ON)
option(LANEWISE_SANITIZE "Build with ASan and UBSan" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG" CACHE STRING "" FORCE)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

add_compile_options(-ffp-contract=off -fno-math-errno -fno-strict-aliasing -Wall -Wextra
                    -Wno-missing-field-initializers -Wno-deprecated-declarations)
add_link_options(-fuse-ld=lld)
if(LANEWISE_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -O1)
  add_link_options(-fsanitize=address,undefined)
endif()

find_package(fmt REQUIRED)
include(cmake/layers.cmake)
include(cmake/vector_levels.cmake)

add_subdirectory(ir)
add_subdirectory(executive)
add_subdirectory(parser)
add_subdirectory(src)
add_subdirectory(tools)
add_custom_target(product DEPENDS lanewise cuda amdhip64)

if(LANEWISE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
