"""The verdict equals what really running the job does, on a sample of each subject's setups."""

from real.setups import CASES
from support.scoreboard import comparison_of

HEALTHY = """
    pip_wheel_with_no_cuda_on_any_path site_build_under_the_profile stripped_conda_build_under_auto
    start_up_hook_that_loads_the_missing_library users_own_start_up_hook_that_loads_the_missing_library
    broken_torch_that_the_script_does_not_use module_that_an_installed_package_puts_on_the_path
""".split()
BROKEN = """
    site_build_without_modules site_build_under_the_wrong_profile library_cut_short_by_a_full_disk
    address_space_limit environment_on_a_noexec_mount gcc_module_too_old
    condas_libstdcxx_too_old_whatever_module_is_loaded nccl_without_newer_functions_preloaded
    cudnn_part_for_another_cuda_on_the_path torch_of_another_python_on_pythonpath
    core_module_purged_from_scratch requirement_not_installed extension_with_the_other_abi
    activation_undone_by_a_later_path package_that_is_not_installed apex_from_pypi
""".split()

test_setup = comparison_of([CASES[name] for name in HEALTHY + BROKEN])
