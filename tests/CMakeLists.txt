add_subdirectory(unit)
add_subdirectory(fuzz)

# One test for each pytest file. pytest fails on a file without tests, and 77 says that all were skipped.
# `weight` is its share of ctest's --parallel: 2 if it computes, and 1 if it mostly waits for Slurm.
function(torch_env_pytest folder weight)
    file(GLOB files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${folder}/test_*.py)
    foreach(file IN LISTS files)
        string(REGEX REPLACE ".*/test_(.*)\\.py$" "${folder}.\\1" name ${file})
        add_test(NAME ${name} COMMAND ${ARGN} /usr/bin/python3 -B -m pytest ${file}
                 WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
        set_tests_properties(${name} PROPERTIES LABELS ${folder} SKIP_RETURN_CODE 77 TIMEOUT 3600
                             PROCESSORS ${weight})
        if(name MATCHES "_full$")
            set_property(TEST ${name} APPEND PROPERTY LABELS full)
        endif()
    endforeach()
endfunction()

set(in_cluster ${PROJECT_SOURCE_DIR}/scripts/cluster --build ${PROJECT_BINARY_DIR} --)
torch_env_pytest(real 2 ${in_cluster})
torch_env_pytest(cluster 1 ${in_cluster})
torch_env_pytest(quick 2 env TORCH_ENV_BUILD=${PROJECT_BINARY_DIR})
torch_env_pytest(python 2)
# They spend their time in Lmod, and would take `scripts/test --quick` past a minute.
set_property(TEST quick.tree_rules quick.needs quick.damaged_trees APPEND PROPERTY LABELS longer)
