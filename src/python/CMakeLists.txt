# The Python package. With PROJECT_BINARY_DIR/python on PYTHONPATH, it imports from the build tree.
if(LANEWISE_PYTHON)
  set(Python_EXECUTABLE ${LANEWISE_PYTHON})
endif()
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
nanobind_add_module(lanewise_python NOMINSIZE NOSTRIP NB_SUPPRESS_WARNINGS NB_DOMAIN lanewise ${sources})
target_link_libraries(lanewise_python PRIVATE lanewise::lanewise)
# With a RUNPATH, a conda Python would get the system's libstdc++, which is too old for its torch.
target_link_options(lanewise_python PRIVATE LINKER:--exclude-libs,ALL LINKER:-z,nodelete
                    LINKER:--disable-new-dtags)
set_property(SOURCE module.cpp PROPERTY COMPILE_DEFINITIONS LANEWISE_VERSION="${PROJECT_VERSION}")
set_target_properties(lanewise_python PROPERTIES OUTPUT_NAME _core BUILD_RPATH $ORIGIN
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/lanewise)

# The package is laid out as in the wheel, but of links.
set(package ${PROJECT_BINARY_DIR}/python/lanewise)
file(REMOVE_RECURSE ${package})
file(MAKE_DIRECTORY ${package})
file(GLOB entries CONFIGURE_DEPENDS lanewise/*)
list(FILTER entries EXCLUDE REGEX "/__pycache__$")
foreach(entry IN LISTS entries ITEMS ${PROJECT_BINARY_DIR}/bin ${PROJECT_BINARY_DIR}/lib)
  cmake_path(GET entry FILENAME name)
  file(CREATE_LINK ${entry} ${package}/${name} SYMBOLIC)
endforeach()
file(CONFIGURE OUTPUT ${package}.dist-info/METADATA
     CONTENT "Metadata-Version: 2.1\nName: lanewise\nVersion: ${PROJECT_VERSION}\n")
file(CONFIGURE OUTPUT ${package}.dist-info/entry_points.txt
     CONTENT "[pytest11]\nlanewise = lanewise.pytest_plugin\n")
