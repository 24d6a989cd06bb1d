"""conda-forge's torch 2.5.1 less its libcudart and libstdc++ runs with the option alone."""

from pathlib import Path

import pytest

from support import demo, facts, main_job, paths, story
from support.files import write

OPTIONS = ("--torch-env=cu121", "--gres=gpu:1")


@pytest.fixture(autouse=True)
def environment(cluster):
    with main_job.site(cluster) as folder:
        yield folder


def assert_ran(job):
    assert (job.code, job.state) == (0, "COMPLETED"), job
    assert story.SCRIPT_RAN in job.stdout and "gcc/14.2.0" in job.stdout, job
    assert "gcc/12" not in job.stdout, job


@pytest.mark.parametrize("scene", demo.SCENES, ids=lambda scene: scene.command)
def test_the_demo_tells_the_truth(cluster, scene):
    assert demo.play(cluster, scene)


def test_one_line_names_the_modules(cluster):
    job = cluster.srun(*OPTIONS, "python", "x.py")
    assert_ran(job)
    assert job.stdout.startswith("torch 2.5.1") and main_job.MODULES in job.stdout, job
    assert len(job.stderr.splitlines()) == 1 and "gcc/14.2.0" in job.stderr, job


@pytest.mark.parametrize("lines", ["python x.py", "module purge\npython x.py", "srun python x.py"])
def test_a_script_that_chooses_the_environment_itself(cluster, environment, lines):
    script = f"export PATH={environment}/bin:$PATH\n{lines}\n"
    job = cluster.sbatch(script, *OPTIONS, env={"PATH": "/usr/bin:/bin", "CONDA_PREFIX": None})
    assert job.code == 0 and story.SCRIPT_RAN in job.stdout, job


@pytest.mark.parametrize("profile, file, text, script", [
    ("cu121", paths.HOME / ".modulerc", "#%Module\n", "#!/bin/bash\nmodule purge\nexport PATH={bin}:$PATH"),
    ("auto", paths.HOME / "mf/mine/1.lua", 'prepend_path("PATH", "{bin}")',
     "#!/bin/bash\nmodule use ~/mf\nmodule load mine"),
    ("cu121", Path("/etc/profile.d/zz.sh"), "date >>$HOME/.logins\n",
     "#!/bin/bash -l\nexport PATH={bin}:$PATH"),
], ids=["own-modulerc", "own-modulefile", "login-file-writes"])
def test_its_torch_is_found_behind_what_looking_leaves_unseen(cluster, environment, profile, file, text,
                                                              script):
    write(file, text.format(bin=environment / "bin"))
    try:
        job = cluster.sbatch(script.format(bin=environment / "bin") + "\npython x.py\n",
                             f"--torch-env={profile}", "--gres=gpu:1",
                             env={"PATH": "/usr/bin:/bin", "CONDA_PREFIX": None})
    finally:
        file.unlink()
    assert job.code == 0 and story.SCRIPT_RAN in job.stdout, job


def test_the_users_own_gcc_gives_way(cluster):
    assert_ran(cluster.shell(f"module load gcc/12.2.0; srun {' '.join(OPTIONS)} python x.py"))


@pytest.mark.parametrize("profile", ["cu118", "cpu", "auto"])
def test_no_profile_is_refused_over_a_load_that_it_could_make(cluster, profile):
    assert_ran(cluster.srun(f"--torch-env={profile}", "--gres=gpu:1", "python", "x.py"))


def test_submission_knows_that_it_will_run(cluster):
    shared = ", ".join(f'"{folder}"' for folder in facts.SHARED)
    write(paths.SITE_LUA, f'return {{ node_facts = "{facts.FOLDER}", shared_folders = {{ {shared} }} }}')
    assert facts.as_root("node", "--collect").returncode == 0
    job = cluster.sbatch("python x.py\n", *OPTIONS)
    assert_ran(job)
    assert "warning" not in job.stderr, job


def test_a_pinned_profile_stays_as_pinned(cluster):
    cluster.site('profiles = { cu121 = { modules = { "gcc/12.2.0", "cuda/12.1.1" } } }')
    job = cluster.srun(*OPTIONS, "python", "x.py")
    cluster.assert_refused(job, "library.symbol-version")
    assert "module swap gcc/12.2.0 gcc/14.2.0" in job.stderr, job
