# Every installation has the plugin's source, so that a new Slurm needs nothing else to be rebuilt.

install(DIRECTORY spank wire DESTINATION share/torch-env/plugin PATTERN CMakeLists.txt EXCLUDE)

set(tree torch-env-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
configure_file(cmake/torch-env.spec.in torch-env.spec @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/torch-env.spec DESTINATION share/torch-env/plugin)
