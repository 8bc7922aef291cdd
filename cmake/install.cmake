# A wheel takes the components `runtime` and `python`, and `cmake --install` takes `runtime` and
# `development`. Programs look for the drop-ins in ../lib/lanewise, so the folders' names are fixed.
install(TARGETS lanewise DESTINATION bin COMPONENT runtime)
install(DIRECTORY ${PROJECT_BINARY_DIR}/lib/lanewise DESTINATION lib COMPONENT runtime
        USE_SOURCE_PERMISSIONS PATTERN "_core.*" EXCLUDE)
if(TARGET lanewise_python)
  install(FILES $<TARGET_FILE:lanewise_python> DESTINATION lib/lanewise COMPONENT python
          EXCLUDE_FROM_ALL)
endif()

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME development)
set_target_properties(lanewise_src PROPERTIES EXPORT_NAME lanewise)
set_target_properties(lanewise_numerics PROPERTIES EXPORT_NAME numerics)
install(TARGETS lanewise_src lanewise_parser lanewise_executive lanewise_numerics lanewise_ir
        EXPORT lanewise DESTINATION lib INCLUDES DESTINATION include)
install(DIRECTORY ir/include/ src/include/ DESTINATION include)
install(DIRECTORY executive/numerics DESTINATION include/lanewise FILES_MATCHING PATTERN *.h)

include(CMakePackageConfigHelpers)
write_basic_package_version_file(lanewise-config-version.cmake COMPATIBILITY SameMinorVersion)
install(EXPORT lanewise NAMESPACE lanewise:: FILE lanewise-targets.cmake
        DESTINATION lib/cmake/lanewise)
install(FILES cmake/lanewise-config.cmake ${PROJECT_BINARY_DIR}/lanewise-config-version.cmake
        DESTINATION lib/cmake/lanewise)
