find_path(SLURM_INCLUDE_DIR slurm/spank.h DOC "The folder that holds slurm/spank.h of the cluster's Slurm release")
if(NOT SLURM_INCLUDE_DIR)
    message(FATAL_ERROR "slurm/spank.h was not found. Install Slurm's headers (libslurm-dev, slurm-devel), "
                        "or set SLURM_INCLUDE_DIR, or build without the plugin: -DTORCH_ENV_PLUGIN=OFF")
endif()

# Slurm loads a plugin only if it was built for the same release.
file(STRINGS ${SLURM_INCLUDE_DIR}/slurm/slurm_version.h version_line REGEX "^#define SLURM_VERSION_NUMBER")
string(REGEX MATCH "0x[0-9a-fA-F]+" version_number "${version_line}")
math(EXPR year "${version_number} >> 16")
math(EXPR month "100 + ((${version_number} >> 8) & 255)")
string(SUBSTRING ${month} 1 2 month)
set(SLURM_RELEASE ${year}.${month} CACHE INTERNAL "")
message(STATUS "Building the plugin for Slurm ${SLURM_RELEASE}")

file(GLOB plugin_sources CONFIGURE_DEPENDS *.c *.cpp)
add_library(torch_env MODULE ${plugin_sources})
torch_env_group_by_folder(torch_env)
target_include_directories(torch_env SYSTEM PRIVATE ${SLURM_INCLUDE_DIR})
# Slurm's functions stay undefined: the process that loads us has them.
target_link_libraries(torch_env PRIVATE wire ${CMAKE_DL_LIBS})
target_link_options(torch_env PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(torch_env PROPERTIES CXX_STANDARD 17 PREFIX ""
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/slurm
                      LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
install(TARGETS torch_env DESTINATION lib/slurm)
