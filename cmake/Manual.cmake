# Bash completion, and man pages made from the manual's own pages where lowdown is installed.

install(FILES etc/completion.bash DESTINATION share/bash-completion/completions RENAME torch-env)
install(FILES README.md CHANGELOG.md DESTINATION share/doc/torch-env)
install(DIRECTORY docs DESTINATION share/doc/torch-env)

# The program holds the list of checks, so a build for another architecture goes without their page.
if(NOT CMAKE_CROSSCOMPILING AND NOT TORCH_ENV_SANITIZE)
    set(checks_page ${PROJECT_BINARY_DIR}/checks.md)
    add_custom_command(OUTPUT ${checks_page} COMMAND torch-env explain --manual > ${checks_page}
                       DEPENDS torch-env lua/torch_env/data/packages.lua)
    add_custom_target(checks-page ALL DEPENDS ${checks_page})
    install(FILES ${checks_page} DESTINATION share/doc/torch-env/docs)
endif()

find_program(LOWDOWN lowdown)
if(NOT LOWDOWN)
    message(STATUS "lowdown was not found, so there will be no man pages")
    return()
endif()

function(torch_env_man_page source name section summary)
    set(page ${PROJECT_BINARY_DIR}/${name}.${section})
    add_custom_command(OUTPUT ${page} DEPENDS ${source} cmake/man.awk WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
        COMMAND awk -v "name=${name} - ${summary}" -f cmake/man.awk ${source}
                | ${LOWDOWN} -s -Tman --out-no-smarty -o ${page} -M title=${name} -M section=${section}
                  -M "source=torch-env ${PROJECT_VERSION}" -M date=
        VERBATIM)
    add_custom_target(man-${name} ALL DEPENDS ${page})
    install(FILES ${page} DESTINATION share/man/man${section} OPTIONAL)
endfunction()

torch_env_man_page(docs/reference/commands.md torch-env 1 "load the modules of a PyTorch job and check that it can work")
torch_env_man_page(docs/reference/configuration.md torch-env-site.lua 5 "the site configuration of torch-env")
torch_env_man_page(docs/admins.md spank-torch-env 8 "the Slurm plugin of torch-env")
if(checks_page)
    torch_env_man_page(${checks_page} torch-env-checks 7 "what each check of torch-env means")
    add_dependencies(man-torch-env-checks checks-page)
endif()
