# The libraries that the program and the plugin are built from.

find_package(nlohmann_json 3.9 REQUIRED)
find_package(tl-expected REQUIRED)
find_package(CLI11 REQUIRED)
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(HWLOC REQUIRED IMPORTED_TARGET hwloc>=2.0)
set(TORCH_ENV_LUA lua5.4 lua-5.4 lua54 lua>=5.3 lua5.5 lua5.3 CACHE STRING "Lua's names in pkg-config, best first")
pkg_search_module(LUA REQUIRED ${TORCH_ENV_LUA})

# Static where the system has it: one package fewer on the compute nodes.
list(GET LUA_LIBRARIES 0 lua_name)
find_library(LUA_LIBRARY NAMES lib${lua_name}.a ${lua_name} NAMES_PER_DIR HINTS ${LUA_LIBDIR} REQUIRED)
add_library(lua INTERFACE)
target_include_directories(lua SYSTEM INTERFACE ${LUA_INCLUDE_DIRS})
target_link_libraries(lua INTERFACE ${LUA_LIBRARY} m ${CMAKE_DL_LIBS})

find_path(FMT_INCLUDE_DIR fmt/core.h REQUIRED)
add_library(fmt_code STATIC cmake/fmt_code.cpp)
target_include_directories(fmt_code SYSTEM PUBLIC ${FMT_INCLUDE_DIR})

# Their code is in the portable program, so their licences go with it.
if(PORTABLE_TOOLS)
    install(DIRECTORY ${PORTABLE_TOOLS}/licenses DESTINATION share/doc/torch-env)
endif()
