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
torch_env_share(shims shims)
