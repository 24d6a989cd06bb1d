# All that the plugin shares with the program. It must build with the compiler of an old cluster (gcc 8), and
# with no library but the standard one.
file(GLOB wire_sources CONFIGURE_DEPENDS *.cpp)
add_library(wire STATIC ${wire_sources})
torch_env_group_by_folder(wire)
target_include_directories(wire PUBLIC ${PROJECT_SOURCE_DIR})
set_target_properties(wire PROPERTIES CXX_STANDARD 17)
