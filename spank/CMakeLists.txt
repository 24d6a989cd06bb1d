find_path(SLURM_INCLUDE_DIR slurm/spank.h DOC "The folder that holds slurm/spank.h of the cluster's Slurm release")
if(NOT SLURM_INCLUDE_DIR)
    message(FATAL_ERROR "slurm/spank.h was not found. Install Slurm's headers (libslurm-dev, slurm-devel), "
                        "or set SLURM_INCLUDE_DIR, or build without the plugin: -DTORCH_ENV_PLUGIN=OFF")
endif()

file(GLOB plugin_sources CONFIGURE_DEPENDS *.c *.cpp)
add_library(torch_env MODULE ${plugin_sources})
torch_env_group_by_folder(torch_env)
target_include_directories(torch_env SYSTEM PRIVATE ${SLURM_INCLUDE_DIR})
# Slurm's functions stay undefined: the process that loads us has them.
target_link_libraries(torch_env PRIVATE core ${CMAKE_DL_LIBS})
target_link_options(torch_env PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(torch_env PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/slurm
                      LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
install(TARGETS torch_env DESTINATION lib/slurm)
