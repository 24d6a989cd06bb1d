"""The portable trees and the wheels: for a user with an empty home and no compiler, and on old systems."""

import json
import os
import re
import shutil
from contextlib import ExitStack
from pathlib import Path

import pytest

from support import main_job, paths, portable, story
from support.emulation import on_arm
from support.files import call, output, symlink
from support.manual import GPU

MACHINES = ["x86_64", "aarch64"]
MAIN_JOB = ("run", "--env", "cu121", "--", "python", "x.py")
INSTALLERS = {
    # Only the command goes on PATH: the venv's python would hide the job's.
    "pip": "/usr/bin/python3 -m venv ~/te && mkdir -p ~/.local/bin && ln -s ~/te/bin/torch-env ~/.local/bin "
           "&& ~/te/bin/pip install",
    "pip-user": "/usr/bin/python3 -m pip install --user --break-system-packages",
    "uv": "uv tool install --python /usr/bin/python3",
    "pipx": "pipx install",
}


def installers(asset):
    return f"{asset('installers')}/uv/bin:/usr/bin:/bin:{asset('pipx')}/venv/bin"


@pytest.fixture
def researcher(cluster, asset):
    """The main job's site, with no plugin, no torch-env and no compiler."""
    portable.dist("x86_64")
    with main_job.site(cluster), ExitStack() as undo:
        cluster.plugstack(None)
        for folder in (paths.PREFIX, paths.SOURCE / "prolog", paths.SOURCE / "lua", "/usr/lib/gcc"):
            call("mount", "-t", "tmpfs", "-o", "ro,mode=755", "hidden", folder)
            undo.callback(call, "umount", folder)
        assert cluster.run("cc", "-xc", "-", input="int main() {}").code != 0
        cluster.env["PATH"] = f"{paths.HOME}/.local/bin:{cluster.env['PATH']}"
        yield cluster


def assert_ran(text):
    assert story.SCRIPT_RAN in text and "gcc/14.2.0" in text and "cuda/12.1.1" in text, text


def files_of(prefix):
    return {file.relative_to(prefix): os.access(file, os.X_OK) for file in prefix.rglob("*")
            if file.is_file() and "__pycache__" not in file.parts}


@pytest.mark.parametrize("installer", INSTALLERS)
def test_the_wheel_gives_the_main_job_and_the_verdict_before_the_queue(researcher, asset, installer):
    offline = {"PATH": installers(asset), "PIP_NO_INDEX": "1", "UV_OFFLINE": "1", "CONDA_PREFIX": None,
               "PIP_FIND_LINKS": asset("pipx") / "wheels"}
    done = researcher.run("bash", "-c", f"{INSTALLERS[installer]} {portable.wheel()}", env=offline)
    assert done.code == 0, done
    program = (paths.HOME / ".local/bin/torch-env").resolve()
    assert program.read_bytes().startswith(b"\x7fELF")
    whole = files_of(portable.tree(researcher.work / "tree"))
    assert whole.items() <= files_of(program.parents[1]).items()

    researcher.write("job.sh", f"#!/bin/bash\n#SBATCH {GPU} -o out\nsrun torch-env {' '.join(MAIN_JOB)}\n")
    job = researcher.submit("torch-env", "sbatch", "job.sh")
    assert job.state == "COMPLETED" and "warning" not in job.stderr, job
    assert_ran((researcher.work / "out").read_text())
    job = researcher.submit("torch-env", "sbatch", GPU, "--wrap=torch-env run --env cu121 python tune.py")
    researcher.assert_not_submitted(job, "script.import")


def test_the_readmes_commands_work_as_they_stand(researcher, asset):
    blocks = re.findall(r"```\w+\n(.*?)```", (paths.SOURCE / "README.md").read_text(), re.DOTALL)
    builds, as_researcher = blocks[0].split("\n", 1)
    assert builds.startswith("scripts/portable x86_64 ")  # which made this folder
    symlink(researcher.work / "dist", portable.dist("x86_64"))
    researcher.write("train.py", story.SCRIPT)
    researcher.write("job.sh", f"#!/bin/bash\n#SBATCH {GPU} -W -o out\ntorch-env {' '.join(MAIN_JOB)}\n")
    job = researcher.run("bash", "-ec", as_researcher,
                         env={"PATH": f"{researcher.env['PATH']}:{installers(asset)}", "UV_OFFLINE": "1"})
    assert job.code == 0, job
    assert_ran(job.stdout)
    assert_ran((researcher.work / "out").read_text())

    call("umount", "/usr/lib/gcc")
    call("mount", "-t", "tmpfs", "-o", "mode=755", "empty", "/opt")
    try:
        call("bash", "-ec", f'sudo() {{ "$@"; }}; cd {researcher.work}\n{blocks[1]}')
        assert_ran(researcher.shell(blocks[2].splitlines()[0].removeprefix("$ ")).stdout)
    finally:
        researcher.plugstack(None)
        call("umount", "--lazy", "/opt")
        call("mount", "-t", "tmpfs", "hidden", "/usr/lib/gcc")


@pytest.mark.parametrize("installer", ["pip", "uv", "pipx"])
def test_the_wheel_for_the_other_architecture_is_turned_away(cluster, asset, installer):
    job = cluster.run("bash", "-c", f"{INSTALLERS[installer]} {portable.wheel('aarch64')}",
                      env={"PATH": installers(asset), "PIP_NO_INDEX": "1", "UV_OFFLINE": "1",
                           "PIP_FIND_LINKS": asset("pipx") / "wheels"})
    assert job.code != 0 and re.search("not a supported wheel|incompatible with the current", job.stderr), job
    assert not (paths.HOME / ".local/bin/torch-env").exists()


def test_the_tree_for_the_other_architecture_is_named_by_the_plugin(cluster):
    tree = portable.tree(paths.APPS / "tree", "aarch64")
    plugin = shutil.copytree(paths.PLUGIN.parent, tree / "lib/slurm") / paths.PLUGIN.name
    (paths.SLURM_ETC / "plugstack.conf").write_text(f"optional {plugin}\n")
    job = cluster.srun("--torch-env=cpu", "true")
    assert job.code == 70 and f"{tree}/bin/torch-env: Exec format error" in job.stderr, job
    assert cluster.srun("true").code == 0


@pytest.mark.parametrize("machine", MACHINES)
def test_a_tree_needs_only_glibc_2_17_and_nothing_of_the_machine_that_built_it(cluster, machine):
    tree = portable.tree(cluster.work / "tree", machine)
    binaries = [file for file in tree.rglob("*") if file.is_file() and file.read_bytes()[:4] == b"\x7fELF"]
    assert tree / "bin/torch-env" in binaries
    for file in binaries:
        dynamic = output("readelf", "--dynamic", "--version-info", file)
        assert "RPATH" not in dynamic and "RUNPATH" not in dynamic
        for name in re.findall(r"Shared library: \[(.*)\]", dynamic):
            assert re.match(r"(lib(c|m|dl|rt|pthread)\.so|ld-linux)", name)
        assert max(map(int, re.findall(r"GLIBC_2\.(\d+)", dynamic))) <= 17


def test_the_main_job_with_the_program_on_a_real_glibc_2_17(researcher, asset):
    old = asset("old-glibc") / "x86_64-conda-linux-gnu/sysroot/lib64"
    program = portable.tree(researcher.work / "tree") / "bin/torch-env"
    for change in (["--set-interpreter", old / "ld-2.17.so"], ["--force-rpath", "--set-rpath", old]):
        call(*portable.ON_THE_HOST, "patchelf", *change, paths.on_the_host(program))
    loaded = researcher.run(program, env={"LD_TRACE_LOADED_OBJECTS": "1"}).stdout
    assert all(str(old) in line for line in loaded.splitlines() if "/" in line), loaded
    assert_ran(researcher.srun(GPU, program, *MAIN_JOB).stdout)
    # That one starts threads.
    site = researcher.write("site.lua", f'return {{ node_facts = "{researcher.work}/facts" }}')
    job = researcher.run(program, "node", "--collect", "--config", site)
    assert job.code == 0 and "node[1-2]" in job.stdout, job


def test_the_unchanged_tree_in_a_root_that_has_only_glibc_2_17(cluster, asset):
    root = cluster.work / "root"
    shutil.copytree(asset("old-glibc") / "x86_64-conda-linux-gnu/sysroot/lib64", root / "lib64",
                    symlinks=True, ignore=shutil.ignore_patterns("*.a", "gconv", "locale"))
    portable.tree(root / "tree")
    shutil.copytree(paths.NODES / "node1", root / "node", symlinks=True, ignore=shutil.ignore_patterns("dev"))
    (root / "proc").mkdir()
    node = output("unshare", f"--root={root}", "--mount-proc", "/tree/bin/torch-env", "node", "--json",
                  "--sysroot=/node/sysroot", "--topology=/node/topology.xml")
    assert json.loads(node)["accelerators"] and "A100" in node


def test_the_aarch64_tree_judges_a_real_torch_under_emulation(cluster, asset):
    assert shutil.which("qemu-aarch64"), "install qemu-user"
    if on_arm(asset("arm64-root"), "true").code != 0:
        pytest.skip("a namespace cannot have its own binfmt_misc here; that needs Linux 6.7")
    program = portable.tree(cluster.work / "tree", "aarch64") / "bin/torch-env"
    job = (asset("arm64-torch") / "venv/bin/python", "-c", "import torch; print(torch.ones(2).sum().item())")
    ran = on_arm(asset("arm64-root"), program, "run", "--env=cpu", "--", *job, QEMU_PAGESIZE="65536")
    assert (ran.code, ran.stdout) == (0, "2.0\n"), ran
    refused = on_arm(asset("arm64-root"), program, "run", "--env=cu121", "--skip=device,driver", "--", *job)
    assert refused.code == 78 and "error[torch.cpu-only]" in refused.stderr, refused

    old = asset("old-glibc") / "aarch64-conda-linux-gnu/sysroot"
    listed = on_arm(old, program, "list")
    assert listed.code == 0 and "cpu" in listed.stdout, listed


def test_the_portable_archive_takes_the_plugin_by_make_and_by_rpmbuild(cluster):
    tree = portable.tree(paths.APPS / "tree")
    output("make", "-C", tree / "share/torch-env/plugin/spank")
    assert cluster.run("rpmbuild", "-ta", "--nodeps", portable.archive(), timeout=900).code == 0
    rpm = ("rpm", "--dbpath", cluster.work / "database")
    call(*rpm, "--install", "--nodeps", *paths.HOME.glob("rpmbuild/RPMS/*/*.rpm"))
    try:
        with main_job.site(cluster):
            for prefix in (tree, Path("/usr")):
                (paths.SLURM_ETC / "plugstack.conf").write_text(f"required {prefix}/lib/slurm/torch_env.so\n")
                assert_ran(cluster.srun("--torch-env=cu121", GPU, "python", "x.py").stdout)
    finally:
        cluster.plugstack(None)
        call(*rpm, "--erase", "--nodeps", "torch-env", "torch-env-slurm")
