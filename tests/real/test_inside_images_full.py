"""The Python inside a user's image, judged before the queue: real Apptainer, and real PyTorch."""

import os
import shlex

import pytest

from support import facts, paths
from support.files import call, link_tree, write
from support.submission import assert_silent, assert_told, offer, offer_step

CU121 = "--torch-env=cu121"
PACKAGES = "usr/local/lib/python3.11/dist-packages"


@pytest.fixture
def image(cluster, modules, asset):
    """A sandbox in the user's folder. Its files are hard links: replace them, and never edit them."""
    modules.standard()
    cluster.env["PATH"] += f":{asset('apptainer')}/bin"
    link_tree(asset("torch-image") / "root", cluster.work / "box")
    cluster.write("x.py", "import torch\nprint('ran')\n")
    facts.collect(cluster)
    return cluster.work / "box"


def remove_torch(image):
    for part in (image / PACKAGES).iterdir():
        call("rm", "-r", part)


def inside(cluster, line, **more):
    return offer_step(cluster, "--gres=gpu:1", "apptainer", *shlex.split(line), **more)


def test_a_sound_image_is_silent_and_leaves_nothing_behind(cluster, image):
    before = set(os.listdir("/tmp"))
    assert_silent(inside(cluster, "exec --nv box python x.py"))
    assert_silent(inside(cluster, "exec --nv -e box torchrun --nproc-per-node=1 x.py"))
    assert not list(paths.HOME.iterdir()) and set(os.listdir("/tmp")) == before


def test_an_image_without_torch(cluster, image):
    remove_torch(image)
    command = ("apptainer", "exec", "--nv", "box", "python", "x.py")
    assert "No module named 'torch'" in cluster.run(*command).stderr
    cluster.assert_not_submitted(cluster.srun(CU121, "--gres=gpu:1", *command), "python.no-torch")
    job = inside(cluster, "exec --nv box python x.py")
    cluster.assert_not_submitted(job, "python.no-torch")
    assert str(image) in job.stderr and "pip install" not in job.stderr, job
    job = inside(cluster, "exec --nv box sh -c 'cd . && python x.py'")
    cluster.assert_not_submitted(job, "python.no-torch")
    cluster.assert_not_submitted(inside(cluster, "exec --nv box deepspeed x.py"), "python.not-found")
    cluster.assert_not_submitted(inside(cluster, "exec --nv bxo python x.py"), "container.image")


def test_binds_and_variables_count(cluster, image):
    cluster.write("y.py", "import json, wanted\n")
    cluster.write("lib/wanted.py", "")
    cluster.assert_not_submitted(inside(cluster, "exec --nv box python y.py"), "script.import")
    assert_silent(inside(cluster, "exec --nv -B lib:/mnt --env PYTHONPATH=/mnt box python y.py"))
    assert_silent(inside(cluster, "exec --nv box python y.py",
                         env={"APPTAINER_BIND": "lib:/mnt", "APPTAINERENV_PYTHONPATH": "/mnt"}))
    assert_told(inside(cluster, "exec --nv -B later:/mnt --env PYTHONPATH=/mnt box python y.py"), "python")
    cluster.assert_not_submitted(inside(cluster, "exec --nv -B later:/mnt box python y.py"), "script.import")

    job = inside(cluster, "exec --nv --contain box python y.py")
    assert job.code == 0 and "warning[script.missing]" in job.stderr and "--bind" in job.stderr, job


def test_a_launcher_whose_program_is_not_known_is_not_checked(cluster, image):
    for line in ("torchrun --no-python ./tool", "sh -c 'torchrun $MORE x.py'"):
        assert_told(inside(cluster, f"exec --nv box {line}"), "python", "what torchrun starts")


def test_a_missing_package_is_confirmed_by_importing_torch_inside(cluster, image):
    cluster.write("y.py", "import torch\nimport wanted\n")
    cluster.assert_not_submitted(inside(cluster, "exec --nv box python y.py"), "script.import")


def test_what_leaks_in_from_home_and_a_missing_switch(cluster, image):
    write(paths.HOME / ".local/lib/python3.11/site-packages/torch/__init__.py", "")
    job = cluster.srun(CU121, "--gres=gpu:1", "apptainer", "exec", "box", "python", "x.py")
    assert job.code == 0 and "warning[python.user-site]" in job.stderr, job
    assert job.stderr.count("warning[container.no-gpu]") == 1, job
    assert_silent(inside(cluster, "exec --nv --env PYTHONNOUSERSITE=1 box python x.py"))


def test_none_of_the_images_own_commands_is_run(cluster, image):
    remove_torch(image)
    trip = f"echo >{cluster.work}/tripped"
    write(image / ".singularity.d/runscript", f'#!/bin/sh\n{trip}\nexec "$@"\n', 0o755)
    cluster.assert_not_submitted(inside(cluster, "run --nv box python x.py"), "python.no-torch")
    write(image / ".singularity.d/runscript", '#!/bin/sh\nexec python "$@"\n', 0o755)
    cluster.assert_not_submitted(inside(cluster, "run --nv box x.py"), "python.no-torch")
    cluster.write("settings", f"A=$({trip})\n")
    assert_told(inside(cluster, "exec --nv --env-file settings box python x.py"), "python", "--env-file")
    assert_told(inside(cluster, "exec --nv box python x.py", env={"APPTAINERENV_A": f"$({trip})"}), "python")
    write(image / ".singularity.d/env/00-first.sh", f"{trip}\n", 0o755)
    assert_told(inside(cluster, "exec --nv box python x.py"), "python", "00-first.sh")
    assert not (cluster.work / "tripped").exists()
    cluster.run("apptainer", "exec", "box", "python", "-V")
    assert (cluster.work / "tripped").exists()


def test_a_sif_file_has_its_scripts_read_and_is_entered(cluster, image, asset):
    cluster.env["APPTAINER_UNSQUASH"] = "1"  # where no user may mount one
    cluster.assert_not_submitted(inside(cluster, f"exec --nv {asset('torch-image')}/tiny.sif python x.py"),
                                 "python.not-found")


def test_a_shell_script_is_read_where_it_will_run(cluster, image):
    remove_torch(image)
    write(image / "opt/late/torch/__init__.py", "")
    write(image / "opt/setup.sh", f"echo >{cluster.work}/tripped\nexport PYTHONPATH=/opt/late\n")
    cluster.write("with.sh", ". /opt/setup.sh\npython x.py\n")
    cluster.write("without.sh", "cd .\npython x.py\n")
    assert_silent(inside(cluster, "exec --nv box sh with.sh"))
    assert_silent(inside(cluster, "exec --nv box env PYTHONPATH=/opt/late sh -c 'python x.py'"))
    job = inside(cluster, "exec --nv box sh without.sh")
    cluster.assert_not_submitted(job, "python.no-torch")
    assert "without.sh:2" in job.stderr, job
    installs = inside(cluster, "exec --nv box sh -c 'cd .\npip install torch; python x.py'")
    assert_told(installs, "python", "install")
    fails = inside(cluster, "exec --nv box sh -c 'cd absent\npython x.py'")
    cluster.assert_not_submitted(fails, "python.no-torch")
    assert "of the job script" not in installs.stderr + fails.stderr
    assert not (cluster.work / "tripped").exists()
    assert cluster.run("apptainer", "exec", "box", "sh", "with.sh").stdout == "ran\n"


def test_a_script_inside_is_a_part_of_the_job_script(cluster, image):
    cluster.write("y.py", "import wanted\n")
    run = "apptainer exec --nv box"

    def job(lines):
        return offer(cluster, "--gres=gpu:1", wrap=f"set -e; {lines}")
    cluster.assert_not_submitted(job(f"{run} sh -c 'python y.py'; {run} python x.py"), "script.import")
    cluster.assert_not_submitted(job(f'{run} sh -c "python y.py --name $SLURM_JOB_ID"'), "script.import")
    cluster.assert_not_submitted(job(f"{run} python -c 'print(1)'; {run} python y.py"), "script.import")
    assert job(f"{run} sh -c 'python y.py || true'; {run} python x.py").code == 0
    assert job(f"echo >wanted.py; {run} sh -c 'python y.py'").code == 0
    assert job(f'{run} sh -c "python $SLURM_JOB_ID.py"').code == 0
    assert job(f"export N=$SLURM_JOB_ID; {run} sh -c 'python $N.py'").code == 0


def test_an_image_that_the_job_copies_is_judged_by_its_original(cluster, image):
    image.rename(cluster.work / "box.sif")
    cluster.write("y.py", "import wanted\n")

    def job(between, copy="cp -r"):
        return offer(cluster, "--gres=gpu:1",
                     wrap=f"{copy} box.sif /tmp; {between}; apptainer exec --nv /tmp/box.sif python y.py")
    cluster.assert_not_submitted(job("true"), "script.import")
    assert_told(job("cp -rT other.sif /tmp/box.sif"), "python")
    assert_told(job("true", copy="cp -rn"), "python")
    assert job("apptainer build /tmp/box.sif other.def").code == 0


def test_an_overlay_counts_if_it_needs_no_lock_and_has_no_start_up_scripts(cluster, image):
    cluster.write("y.py", "import wanted\n")
    cluster.write("z.py", "import other\n")
    cluster.write(f"layer/upper/{PACKAGES}/wanted.py", "")
    (cluster.work / "layer/work").mkdir()
    assert_silent(inside(cluster, "exec --nv --overlay layer:ro box python y.py"))
    cluster.assert_not_submitted(inside(cluster, "exec --nv -o layer:ro box python z.py"), "script.import")
    cluster.assert_not_submitted(inside(cluster, "exec --nv -o layer box python z.py"), "script.import")

    def said_of_files(name):
        call("mkfs.ext3", "-q", "-d", cluster.work / "layer", cluster.work / f"{name}.ext3", "4M")
        assert cluster.run("mksquashfs", "layer/upper", f"{name}.sqsh").code == 0
        return [inside(cluster, f"exec --nv -o {overlay} box python y.py").stderr
                for overlay in ("layer:ro", f"{name}.ext3:ro", f"{name}.sqsh")]
    # Whether a user may mount a file depends on the machine.
    assert not any("start-up scripts" in said or "error[" in said for said in said_of_files("plain"))
    assert_told(inside(cluster, "exec --nv --overlay plain.ext3 box python z.py"), "python", ":ro")
    cluster.write("layer/upper/.singularity.d/env/00-first.sh", f"echo >{cluster.work}/tripped\n")
    assert all("start-up scripts" in said for said in said_of_files("scripted"))
    assert not (cluster.work / "tripped").exists()


def test_an_image_that_the_nodes_may_not_share(cluster, image):
    remove_torch(image)
    facts.site(cluster, "shared_folders = {}")
    assert_told(inside(cluster, "exec --nv box python x.py"), "python.no-torch")
