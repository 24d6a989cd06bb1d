add_subdirectory(unit)
add_subdirectory(fuzz)

# One test for each pytest file. pytest fails on a file without tests, and 77 says that all were skipped.
function(torch_env_pytest folder)
    file(GLOB files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${folder}/test_*.py)
    foreach(file IN LISTS files)
        string(REGEX REPLACE ".*/test_(.*)\\.py$" "${folder}.\\1" name ${file})
        add_test(NAME ${name} COMMAND ${ARGN} /usr/bin/python3 -B -m pytest ${file}
                 WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
        set_tests_properties(${name} PROPERTIES LABELS ${folder} SKIP_RETURN_CODE 77 TIMEOUT 3600)
        if(name MATCHES "_full$")
            set_property(TEST ${name} APPEND PROPERTY LABELS full)
        endif()
    endforeach()
endfunction()

set(in_cluster ${PROJECT_SOURCE_DIR}/scripts/cluster --build ${PROJECT_BINARY_DIR} --)
torch_env_pytest(python)
torch_env_pytest(cluster ${in_cluster})
torch_env_pytest(real ${in_cluster})
