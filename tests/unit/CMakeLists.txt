find_package(Catch2 REQUIRED)

file(GLOB_RECURSE unit_sources CONFIGURE_DEPENDS *.cpp)
set(catch Catch2::Catch2)
# That library is compiled for this machine.
if(TARGET Catch2::Catch2WithMain AND NOT CMAKE_CROSSCOMPILING)
    set(catch Catch2::Catch2WithMain)
    list(FILTER unit_sources EXCLUDE REGEX "/support/main.cpp$")
endif()
add_executable(unit-tests ${unit_sources})
torch_env_group_by_folder(unit-tests)
torch_env_precompile(unit-tests support/catch.hpp)
set_source_files_properties(support/main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON SKIP_PRECOMPILE_HEADERS ON)
target_include_directories(unit-tests PRIVATE .)
# Optimising test code costs minutes of build time and saves none of run time.
target_compile_options(unit-tests PRIVATE -O0)
target_link_libraries(unit-tests PRIVATE stages ${catch})
# Beside torch-env, so that it finds share/ in the same way.
set_target_properties(unit-tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

add_test(NAME unit COMMAND unit-tests ~[.]~[against-bash]~[differential])
# The comparisons with the real ld.so and bash take longer than all the others together.
add_test(NAME unit.differential COMMAND unit-tests [against-bash],[differential])
set_tests_properties(unit.differential PROPERTIES LABELS "unit;longer" PROCESSORS 2)
add_test(NAME unit.topologies COMMAND unit-tests [topologies])
set_tests_properties(unit unit.topologies PROPERTIES LABELS unit)
set_tests_properties(unit.topologies PROPERTIES SKIP_REGULAR_EXPRESSION "skipped: ")
