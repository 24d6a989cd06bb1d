# lua.cpp is not worth the time that optimising takes.
file(GLOB core_sources CONFIGURE_DEPENDS core/*.cpp)
list(FILTER core_sources EXCLUDE REGEX "/lua.cpp$")
add_library(core STATIC ${core_sources})
target_include_directories(core PUBLIC .)
target_link_libraries(core PUBLIC wire nlohmann_json::nlohmann_json tl::expected fmt_code)

file(GLOB loader_sources CONFIGURE_DEPENDS loader/*.cpp)
add_library(loader STATIC ${loader_sources})
target_link_libraries(loader PUBLIC core)

# Where a check spends its time.
target_compile_options(core PRIVATE $<$<CONFIG:Release>:-O2>)
target_compile_options(loader PRIVATE $<$<CONFIG:Release>:-O2>)

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.cpp)
file(GLOB_RECURSE stage_sources CONFIGURE_DEPENDS *.cpp)
list(REMOVE_ITEM stage_sources ${core_sources} ${loader_sources} ${cli_sources})
# Objects, not an archive: nothing refers to the file of a check, which enters itself in the list.
add_library(stages OBJECT ${stage_sources})
target_link_libraries(stages PUBLIC loader Threads::Threads PkgConfig::HWLOC lua)

add_executable(torch-env ${cli_sources})
target_link_libraries(torch-env PRIVATE stages CLI11::CLI11)
target_compile_definitions(torch-env PRIVATE TORCH_ENV_VERSION="${PROJECT_VERSION}")
# DT_RPATH outranks LD_LIBRARY_PATH: a conda environment's hwloc must not replace the one we were built for.
if(NOT PORTABLE_TOOLS)
    string(REPLACE "${TARGET_ROOT}/" "/" hwloc_on_nodes ${HWLOC_LIBDIR})
    target_link_options(torch-env PRIVATE LINKER:--disable-new-dtags LINKER:-rpath,${hwloc_on_nodes})
endif()
set_target_properties(torch-env PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
install(TARGETS torch-env DESTINATION bin)

foreach(target core loader stages torch-env)
    torch_env_group_by_folder(${target})
endforeach()
torch_env_precompile(stages)
