# `cpack -G DEB` and `cpack -G RPM`. The packages hold files only: enabling the plugin is the admin's step.

set(TORCH_ENV_SLURM_PACKAGE "" CACHE STRING "The package of the site's Slurm, if not the distribution's own")

set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Slurm plugin that loads and checks the environment of PyTorch jobs")
set(CPACK_PACKAGE_DESCRIPTION "Adds --torch-env to srun, sbatch and salloc. Built for Slurm ${SLURM_RELEASE}.")
set(CPACK_PACKAGE_CONTACT "torch-env maintainers")
set(CPACK_PACKAGE_VENDOR "torch-env")
set(CPACK_STRIP_FILES ON)
set(CPACK_GENERATOR DEB)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE
                                                WORLD_READ WORLD_EXECUTE)

# Any patch level of the release, and nothing later.
set(beyond ${SLURM_RELEASE}.999)

set(slurm ${TORCH_ENV_SLURM_PACKAGE})
if(NOT slurm)
    set(slurm slurm-wlm-basic-plugins)  # on every node of a Debian cluster, whatever its role
endif()
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_RELEASE slurm${SLURM_RELEASE})
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "${slurm} (>= ${SLURM_RELEASE}), ${slurm} (<< ${beyond})")

set(slurm ${TORCH_ENV_SLURM_PACKAGE})
if(NOT slurm)
    set(slurm slurm)
endif()
set(CPACK_RPM_FILE_NAME RPM-DEFAULT)
set(CPACK_RPM_PACKAGE_RELEASE slurm${SLURM_RELEASE})
set(CPACK_RPM_PACKAGE_DESCRIPTION ${CPACK_PACKAGE_DESCRIPTION})
set(CPACK_RPM_PACKAGE_REQUIRES "${slurm} >= ${SLURM_RELEASE}, ${slurm} < ${beyond}")
# The probe runs under the job's Python, whichever that is.
set(CPACK_RPM_SPEC_MORE_DEFINE "%undefine __brp_python_bytecompile\n%define _build_id_links none")
set(CPACK_RPM_EXCLUDE_FROM_AUTO_FILELIST_ADDITION /usr/lib/slurm /usr/share/bash-completion
    /usr/share/bash-completion/completions /usr/share/man /usr/share/man/man1 /usr/share/man/man5 /usr/share/man/man7
    /usr/share/man/man8)

include(CPack)
