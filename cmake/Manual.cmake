# Bash completion, and man pages made from the manual's own pages where lowdown is installed.

install(FILES etc/completion.bash DESTINATION share/bash-completion/completions RENAME torch-env)
install(FILES README.md CHANGELOG.md DESTINATION share/doc/torch-env)
install(DIRECTORY docs DESTINATION share/doc/torch-env)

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

torch_env_man_page(docs/commands.md torch-env 1 "load the modules of a PyTorch job and check that it can work")
torch_env_man_page(docs/configuration.md torch-env-site.lua 5 "the site configuration of torch-env")
torch_env_man_page(docs/admins.md spank-torch-env 8 "the Slurm plugin of torch-env")
