file(GLOB_RECURSE stage_sources CONFIGURE_DEPENDS *.cpp)
list(FILTER stage_sources EXCLUDE REGEX "/prolog/cli/[^/]*$")
add_library(stages STATIC ${stage_sources})
target_include_directories(stages PUBLIC .)
target_link_libraries(stages PUBLIC nlohmann_json::nlohmann_json tl::expected Threads::Threads
                      PkgConfig::HWLOC lua)

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.cpp)
add_executable(torch-env ${cli_sources})
target_link_libraries(torch-env PRIVATE stages CLI11::CLI11)
set_property(SOURCE cli/main.cpp PROPERTY COMPILE_DEFINITIONS TORCH_ENV_VERSION="${PROJECT_VERSION}")
# DT_RPATH outranks LD_LIBRARY_PATH: a conda environment's hwloc must not replace the one we were built for.
target_link_options(torch-env PRIVATE LINKER:--disable-new-dtags LINKER:-rpath,${HWLOC_LIBDIR})
set_target_properties(torch-env PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
install(TARGETS torch-env DESTINATION bin)
