# Files read at run time. They are found relative to the binaries, so the build tree links them into the
# same places that an installation copies them to.

function(torch_env_share source name)
    file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/torch-env)
    file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${source} ${PROJECT_BINARY_DIR}/share/torch-env/${name} SYMBOLIC)
    install(DIRECTORY ${PROJECT_SOURCE_DIR}/${source}/ DESTINATION share/torch-env/${name}
            USE_SOURCE_PERMISSIONS PATTERN __pycache__ EXCLUDE)
endfunction()

torch_env_share(lua lua)
torch_env_share(python python)
torch_env_share(modulefiles modulefiles)
torch_env_share(etc etc)

# Each shim is a link to one script. The launchers' names come from their table.
set(launcher_table ${PROJECT_SOURCE_DIR}/prolog/program/launcher.cpp)
set(shims ${PROJECT_BINARY_DIR}/share/torch-env/shims)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${launcher_table})
file(READ ${launcher_table} rows)
string(REGEX MATCHALL "\\.script = \"[^\"]+" launchers "${rows}")
list(TRANSFORM launchers REPLACE ".*\"" "")
file(REMOVE_RECURSE ${shims})
configure_file(${PROJECT_SOURCE_DIR}/shims/in-image/python ${shims}/in-image/python COPYONLY)
foreach(name python3 pip pip3 ${launchers})
    file(CREATE_LINK python ${shims}/in-image/${name} SYMBOLIC)
endforeach()
install(DIRECTORY ${shims} DESTINATION share/torch-env USE_SOURCE_PERMISSIONS)
