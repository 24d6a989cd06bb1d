"""A torch that is chosen after the job has started, and a binary, load their own libraries."""

import shlex

import pytest

from support import rivals
from support.files import call, write
from support.manual import check, venv

RUN = ("run", "--env=cu121", "--skip=device,driver", "--")


@pytest.fixture
def cuda(modules):
    modules.gcc("11.3.0")
    return rivals.toolkit(modules, "cuda/12.1.1")


def in_shell(host, lines, **options):
    job = host.torch_env(*RUN, "bash", input=lines, **options)
    assert job.code == 0, job
    return job.stdout.splitlines()


def test_each_torch_of_a_shell_gets_the_libraries_that_suit_it(host, cuda):
    wheel = rivals.torch_for(host, "wheel", "12.4.1", self_contained=True)
    newer = rivals.toolkit(host.modules, "cuda/12.4.1").prefix / "lib64"
    spack = rivals.torch_for(host, "spack", "12.4.1", runpath=newer)
    site = rivals.torch_for(host, "site", "12.1.1")
    by_hand = host.shell(f"module load {cuda.name}; {wheel}/python train.py")
    assert "undefined symbol" in by_hand.stderr, by_hand
    assert in_shell(host, "".join(f"{folder}/python train.py\n" for folder in (wheel, spack, site))) == [
        f"torch on {next(wheel.parent.glob('lib/*/site-packages/nvidia/all/lib'))}", f"torch on {newer}",
        f"torch on {cuda.prefix}/lib64"]


def test_a_torch_that_a_shell_activates_does_not_count_on_the_hook(host, cuda):
    wheels = [rivals.torch_for(host, name, release, self_contained=True)
              for name, release in (("first", "12.2.0"), ("second's", "12.4.1"))]
    site = rivals.torch_for(host, "site", "12.1.1")
    starts = ["PYTHONPATH=. python", "python -I", "python -E"]
    lines = [f"source {shlex.quote(str(folder))}/activate; {start} train.py\n"
             for folder, start in zip((*wheels, site), starts)]
    own = [next(wheel.parent.glob("lib/*/site-packages/nvidia/all/lib")) for wheel in wheels]
    assert in_shell(host, "set -eu\n" + "".join(lines)) == [
        f"torch on {folder}" for folder in (*own, cuda.prefix / "lib64")]


@pytest.mark.parametrize("before", [
    "export LD_LIBRARY_PATH={lib}:$LD_LIBRARY_PATH", "set +h",
    "set -e; readonly LD_LIBRARY_PATH", "set -eo posix; readonly LD_LIBRARY_PATH"])
def test_an_activation_takes_nothing_off_the_path_and_is_undone(host, cuda, before):
    wheel = rivals.torch_for(host, "wheel", "12.4.1", self_contained=True)
    newer = rivals.toolkit(host.modules, "cuda/12.4.1").prefix / "lib64"
    spack = rivals.torch_for(host, "spack", "12.4.1", runpath=newer)
    steps = [before.format(lib=cuda.prefix / "lib64"), f". {wheel}/activate", f". {spack}/activate",
             "deactivate"]
    lines = "".join(f"{step} || :; echo $LD_LIBRARY_PATH\n" for step in steps)
    first, with_wheel, *rest = in_shell(host, lines)
    assert rest == [first, first] and set(first.split(":")) <= set(with_wheel.split(":"))
    assert ("nvidia" in with_wheel) == (before == "set +h")


def test_a_wheels_folder_in_a_path_that_the_job_restores_is_still_ours(host, cuda):
    first = rivals.torch_for(host, "first", "12.2.0", self_contained=True)
    second = rivals.torch_for(host, "second", "12.4.1", self_contained=True)
    lines = (f". {first}/activate; saved=$LD_LIBRARY_PATH; deactivate; LD_LIBRARY_PATH=$saved\n"
             f". {second}/activate; python -I train.py\n")
    assert in_shell(host, lines)[0].startswith(f"torch on {second.parent}")


def test_an_inner_run_leaves_a_folder_that_the_job_has_added_too(host, cuda):
    newer = rivals.toolkit(host.modules, "cuda/12.4.1").prefix / "lib64"
    spack = rivals.torch_for(host, "spack", "12.4.1", runpath=newer)
    show = f"torch-env {' '.join(RUN)} {spack}/python -c 'import os; print(os.getenv(\"LD_LIBRARY_PATH\"))'\n"
    paths = in_shell(host, f"{show}export LD_LIBRARY_PATH={cuda.prefix}/lib64:$LD_LIBRARY_PATH\n{show}")
    assert [f"{cuda.prefix}/lib64" in path for path in paths] == [False, True]


@pytest.mark.parametrize("is_active", [False, True])
def test_a_toolkit_that_a_script_loads_and_purges_is_not_left_ahead_of_a_wheel(host, cuda, is_active):
    wheel = rivals.torch_for(host, "wheel", "12.4.1", self_contained=True)
    host.write("run.sh", f". {wheel}/activate\nmodule load {cuda.name}; module purge\n"
                         "PYTHONPATH=. python train.py\n")
    job = host.torch_env(*RUN, "bash", "run.sh", env={"PATH": f"{wheel}:" * is_active + host.env["PATH"]})
    assert job.stdout.startswith(f"torch on {wheel.parent}"), job


def test_hash_works_as_it_would_have(host, cuda):
    lines = "hash ls; hash -t ls; hash absent 2>/dev/null; echo $?; hash -r; echo $?; hash\n"
    assert in_shell(host, lines) == host.shell(lines).stdout.splitlines()


@pytest.mark.parametrize("command", [("jupyter-lab",), ("bash", "two.sh")])
def test_one_wheels_libraries_do_not_displace_anothers(host, cuda, command):
    first = rivals.torch_for(host, "first", "12.2.0", self_contained=True)
    second = rivals.torch_for(host, "second", "12.4.1", self_contained=True)
    host.write("first/bin/jupyter-lab", f"#!{first}/python\nimport subprocess\n"
               f"subprocess.run(['{second}/python', 'train.py'], check=True)\n", 0o755)
    host.write("two.sh", f"set -e\npython train.py\n{second}/python train.py\n")
    job = host.torch_env(*RUN, *command, env={"PATH": f"{first}:{host.env['PATH']}"})
    assert job.code == 0 and job.stdout.splitlines()[-1].startswith(f"torch on {second.parent}"), job


@pytest.mark.parametrize("start", ["PYTHONPATH=. {}/python", "{}/python -I", "env -u PYTHONPATH {}/python"])
def test_a_scripts_second_torch_does_not_count_on_the_hook(host, cuda, start):
    first = rivals.torch_for(host, "first", "12.2.0", self_contained=True)
    second = rivals.torch_for(host, "second", "12.4.1", self_contained=True)
    host.write("two.sh", f"set -e\n{first}/python train.py\n{start.format(second)} train.py\n")
    job = host.torch_env(*RUN, "bash", "two.sh")
    assert (job.code, job.stdout) == (0, host.shell("bash two.sh").stdout), job


@pytest.mark.parametrize("first", ["--version", "-c 'import json'", "train.py"])
def test_a_site_built_torch_earlier_in_a_script_breaks_no_wheel(host, cuda, first):
    site = rivals.torch_for(host, "site", "12.1.1")
    wheel = rivals.torch_for(host, "wheel", "12.4.1", self_contained=True)
    host.write("two.sh", f"set -e\nexport PYTHONPATH=.\n{site}/python {first}\n{wheel}/python train.py\n")
    job = host.torch_env(*RUN, "bash", "two.sh")
    assert job.code == 0 and job.stdout.splitlines()[-1].startswith(f"torch on {wheel.parent}"), job


def test_a_torch_is_suited_although_a_line_before_it_writes_python(host, cuda):
    wheel = rivals.torch_for(host, "wheel", "12.4.1", self_contained=True)
    host.write("run.sh", f"rm -f torch.py\n{wheel}/python -E train.py\n")
    assert host.torch_env(*RUN, "bash", "run.sh").stdout.startswith(f"torch on {wheel.parent}")


def test_python_starts_as_it_would_have(host, cuda):
    python, _ = venv(host)
    host.write("hooks/sitecustomize.py", "open('ran', 'a').write('once')\nMINE = True\n")
    show = f"{python} -c 'import sys, sitecustomize; print(sitecustomize.MINE, sys.path)'"
    env = {"PYTHONPATH": host.work / "hooks"}
    assert in_shell(host, show, env=env) == host.shell(show, env=env).stdout.splitlines()
    assert (host.work / "ran").read_text() == "once" * 2
    in_shell(host, f"torch-env check {python} -c pass", env=env)
    assert (host.work / "ran").read_text() == "once" * 2


def test_a_folder_joined_to_an_empty_pythonpath_still_brings_the_working_directory(host, cuda):
    python, _ = venv(host)
    host.write("beside.py", "print('found')\n")
    host.write("tools/train.py", "import beside\n")
    command = f"{python} tools/train.py"
    assert in_shell(host, f"{command} || echo absent; export PYTHONPATH=$PYTHONPATH:/x\n"
                          f"{command}; torch-env {' '.join(RUN)} {command}") == ["absent", "found", "found"]


def test_that_directory_hides_a_package_only_where_an_empty_entry_surely_would(host, cuda):
    python, site = venv(host)
    write(site / "both.py", "print('installed')\n")
    host.write("both.py", "print('own')\n")
    host.write("tools/train.py", "import both\n")
    lines = [f"PYTHONPATH={value} {python} tools/train.py"
             for value in ("$PYTHONPATH:/x", "/x${PYTHONPATH:+:$PYTHONPATH}")]
    assert in_shell(host, "\n".join(lines)) == ["own", "installed"]


def test_a_job_whose_torch_is_known_gets_no_hook(host, cuda):
    wheel = rivals.torch_for(host, "wheel", "12.4.1", self_contained=True)
    host.write("train.py", "import os, torch\nprint(os.environ.get('PYTHONPATH'))\n")
    for command in ((wheel / "python", "train.py"), ("bash", "-c", f"{wheel}/python train.py")):
        assert host.torch_env(*RUN, *command).stdout == "None\n"


def build_for_newer_cuda(host, *options):
    rivals.sparse_libraries(host.work / "own", "12.4.1")
    source = host.write("main.c", "void sparse_4(void); int main(void) { sparse_4(); }")
    call("gcc", source, "-o", host.work / "main", host.work / "own/libcusparse.so.12", *options)


def test_a_binary_keeps_the_libraries_of_its_runpath(host, cuda):
    build_for_newer_cuda(host, f"-Wl,--enable-new-dtags,-rpath,{host.work}/own")
    assert host.shell(f"module load {cuda.name}; ./main").code == 127
    assert host.torch_env(*RUN, "./main").code == 0
    assert host.torch_env(*RUN, "flock", "lock", "./main").code == 0


@pytest.mark.parametrize("line", ["./main", "PATH=$PWD:$PATH; main --fast", "echo 1 | xargs ./main"])
def test_so_does_one_in_a_script_that_appends_their_folder(host, cuda, line):
    build_for_newer_cuda(host)
    host.write("job.sh", f"#!/bin/bash\nexport LD_LIBRARY_PATH=$LD_LIBRARY_PATH:$PWD/own\n{line}\n")
    assert host.shell("bash job.sh").code == 0
    assert host.shell(f"module load {cuda.name}; bash job.sh").code != 0
    job = host.torch_env(*RUN, "bash", "job.sh")
    assert job.code == 0, job


def test_but_not_at_the_cost_of_a_torch_that_needs_the_toolkit(host, cuda):
    build_for_newer_cuda(host, f"-Wl,--enable-new-dtags,-rpath,{host.work}/own")
    site = rivals.torch_for(host, "site", "12.1.1")
    job = host.torch_env(*RUN, "bash", "-c", f"./main; {site}/python train.py")
    assert job.stdout == f"torch on {cuda.prefix}/lib64\n", job


@pytest.mark.parametrize("lines", [
    "{python} -c 'import torch'; ./main", "./main || exit; module load cuda/12.1.1; {python} train.py",
    "if [ $(hostname) = absent ]; then {python} train.py; else ./main; fi"])
def test_unless_the_script_works_without_us(host, cuda, lines):
    build_for_newer_cuda(host, f"-Wl,--enable-new-dtags,-rpath,{host.work}/own")
    lines = lines.format(python=rivals.torch_for(host, "site", "12.1.1") / "python")
    job = host.torch_env(*RUN, "bash", "-c", lines)
    assert (host.shell(lines).code, job.code) == (0, 0), job


@pytest.mark.parametrize("command", [("./ours", "./main"), ("bash", "-c", "./ours || ./main"),
                                     ("bash", "-c", "readelf -h ./main; eval $(echo ./ours | cat)")])
def test_nor_of_a_binary_that_needs_it(host, cuda, command):
    build_for_newer_cuda(host, f"-Wl,--enable-new-dtags,-rpath,{host.work}/own")
    call("gcc", host.write("ours.c", "int main(void) {}"), "-o", host.work / "ours", "-Wl,--no-as-needed",
         cuda.prefix / "lib64/libcusparse.so.12")
    job = host.torch_env(*RUN, *command)
    assert job.code == 0 and "cannot open" not in job.stderr, job


def test_a_later_step_gets_the_toolkit_back(host, cuda):
    build_for_newer_cuda(host, f"-Wl,--enable-new-dtags,-rpath,{host.work}/own")
    step = f"torch-env {' '.join(RUN)} printenv LD_LIBRARY_PATH"
    job = host.torch_env(*RUN, "bash", "-c", f"./main && eval $(echo {step} | cat)")
    assert job.code == 0 and f"{cuda.prefix}/lib64" in job.stdout, job


@pytest.mark.parametrize("way, said", [("cudart", "error"), ("-pie", "warning"), ("-static", "warning")])
def test_only_a_binary_that_cannot_start_is_refused_for_the_profiles_libraries(host, way, said):
    cudart = host.modules.cuda("11.8.0").prefix / "lib64/libcudart.so"
    call("gcc", host.write("main.c", "int main(void) {}"), "-o", host.work / "main", "-Wl,--no-as-needed",
         cudart if way == "cudart" else way)
    host.site('profiles = { cu118 = { modules = {} } }')
    assert check(host, "--env=cu118", "--skip=device,driver", "./main").said == f"{said} library.missing"
