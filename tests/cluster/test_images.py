"""A profile's image, with a runtime that only says what it was given. tests/real has the real one."""

from pathlib import Path

import pytest

from support import paths
from support.files import write
from support.jobs import PRINT_ENVIRONMENT, environment_of

SECRET = "hf_marked"


@pytest.fixture(autouse=True)
def two_images(cluster):
    runtime = cluster.write("bin/apptainer",
                            '#!/bin/sh\necho "$APPTAINERENV_PYTHONUSERBASE"\necho "$@"\n', 0o755)
    cluster.env["PATH"] = f"{runtime.parent}:{cluster.env['PATH']}"
    old, new = (write(paths.APPS / name / "torch.sif", "\0") for name in ("old", "new"))
    cluster.site(f'profiles = {{ old = {{ cpu = true, image = "{old}" }},'
                 f' new = {{ cpu = true, image = "{new}", env = {{ TOKEN = "{SECRET}" }} }} }}')


def python_in(cluster, profile, **options):
    job = cluster.srun(f"--torch-env={profile}", "python", "-V", **options)
    assert job.code == 0, job
    return Path(job.stdout.splitlines()[0]), job


def test_images_of_one_file_name_have_a_folder_of_packages_each(cluster):
    old, new = (python_in(cluster, name)[0] for name in ("old", "new"))
    assert old != new and old.is_relative_to(paths.HOME)


def test_packages_in_the_former_folder_are_pointed_out_and_copied(cluster):
    former = paths.HOME / ".local/share/torch-env/torch.sif"
    cluster.run("sh", "-c", f"mkdir -p {former}/lib && echo mine > {former}/lib/package")
    own, job = python_in(cluster, "old")
    fix = next(line for line in job.stderr.splitlines() if "mkdir -p" in line)
    assert cluster.run("sh", "-c", fix[fix.index("mkdir"):fix.index("(")]).code == 0
    assert [(folder / "lib/package").read_text() for folder in (former, own)] == ["mine\n"] * 2
    assert "warning" not in python_in(cluster, "old")[1].stderr


def test_no_variable_is_among_the_runtimes_arguments(cluster):
    _, job = python_in(cluster, "new", env={"MASTER_ADDR": SECRET, "PET_RDZV_ID": f"${SECRET}"})
    assert "torch.sif python -V" in job.stdout and SECRET not in job.stdout


def test_the_fix_for_a_missing_switch_does_not_repeat_the_command(cluster, modules):
    modules.standard()
    job = cluster.torch_env("check", "--env", "cu121", "--json", "--", "apptainer", "exec",
                            f"--env=A={SECRET}", f"docker://me:{SECRET}@localhost/torch", "x.py", SECRET)
    assert "container.no-gpu" in job.stdout and SECRET not in job.stdout + job.stderr, job


def test_an_image_may_differ_by_partition(cluster):
    cluster.site('profiles = { box = { cpu = true, image = "/apps/a.sif", '
                 'partitions = { second = { image = "/apps/b.sif" } } } }')
    job = cluster.srun("--torch-env=box", "--torch-skip=container", "-p", "second", *PRINT_ENVIRONMENT)
    assert environment_of(job)["TORCH_ENV_IMAGE"] == "/apps/b.sif"
