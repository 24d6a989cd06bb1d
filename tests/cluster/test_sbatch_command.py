"""`torch-env sbatch`: the verdict before the queue with no plugin and no node facts."""

import os
from pathlib import Path

import pytest

from support import facts, paths
from support.files import symlink, write
from support.hardware import Machine
from support.manual import CU121, GPU, venv
from support.tiny_torch import global_deps, tiny_torch
from support.vendors import AmdDriver, two_amd_gpus

DOOMED = "env/bin/python -c 'import absent_package'"


@pytest.fixture(autouse=True)
def site_packages(cluster):
    cluster.plugstack(None)
    return venv(cluster)[1]


def submit(cluster, lines, *options, **more):
    script = cluster.write("job.sh", f"#!/bin/bash\n{lines}\n")
    return cluster.submit("torch-env", "sbatch", "--output=out", *options, script, **more)


def look(cluster, lines, *options, **more):
    return submit(cluster, lines, "--test-only", *options, **more)


def test_a_job_gets_its_modules_from_a_run_line_and_hears_what_was_not_judged(cluster, modules,
                                                                              site_packages):
    cuda = modules.cuda("12.1.1")
    global_deps(tiny_torch(site_packages), needs=[cuda.prefix / "lib64/libcudart.so.12"])
    cluster.write("x.py", "import torch\nprint('trained')\n")
    job = submit(cluster, f"#SBATCH {GPU}\nsrun torch-env run --env cu121 -- env/bin/python x.py")
    assert (job.code, job.stdout, job.state) == (0, f"Submitted batch job {job.id}\n", "COMPLETED"), job
    assert job.stderr.startswith("torch-env: not checked: nodes:") and job.stderr.count("\n") == 1, job
    assert (cluster.work / "out").read_text().endswith("trained\n")

    # The nodes may have that library, for all that this host can tell.
    job = look(cluster, "env/bin/python x.py")
    assert job.code == 0 and "warning[library.missing]" in job.stderr and "libcudart" in job.stderr, job


@pytest.mark.parametrize("lines, reason", [
    (DOOMED, "script.import"),
    ("source env/bin/activate\nsrun python absent.py", "script.missing"),
    ("torch-env run --env=cu121 env/bin/python -c 'import torch'", "torch.cpu-only"),
    (f"torch-env run --env cpu --preflight 60 -- {DOOMED}", "script.import"),
    ("srun torch-env run --env cu211 -- env/bin/python -c 'import torch'", "profile.unknown"),
])
def test_a_doomed_job_is_not_submitted(cluster, modules, site_packages, lines, reason):
    modules.standard()
    tiny_torch(site_packages, "2.3.0+cpu", cuda=None)
    job = submit(cluster, lines, GPU)
    cluster.assert_not_submitted(job, reason)
    assert "/bin/sbatch itself" in job.stderr and "--torch-skip" not in job.stderr and not job.stdout, job


@pytest.mark.parametrize("line", [
    f'torch-env sbatch --wrap "{DOOMED}"', "torch-env sbatch <job.sh", "cat job.sh | torch-env sbatch",
    "torch-env sbatch -vN1 -J job.sh --part gpu -- job.sh --help",
    "mkdir sub && cd sub && torch-env sbatch -D .. ../job.sh"])
def test_every_way_of_giving_the_script_is_judged(cluster, line):
    cluster.write("job.sh", f"#!/bin/bash\n{DOOMED}\n")
    cluster.assert_not_submitted(cluster.shell(line, env={"HOME": cluster.work}), "script.import")


@pytest.mark.parametrize("lines, options, variables, said", [
    (DOOMED, ["--dependency=singleton"], {}, "waits for another"),
    (DOOMED, ["--export=NONE"], {}, "--export"),
    (DOOMED, [], {"SBATCH_EXPORT": "NONE"}, "--export"),
    (f"#SBATCH --export=NONE\n{DOOMED}", [], {}, "--export"),
    (f"#PBS -v PYTHONPATH=lib\n{DOOMED}", [], {}, "#PBS"),
    ("export TORCH_ENV_CONFIG=my.lua\ntorch-env run --env mine -- env/bin/python -V", [], {}, "not checked"),
    ("torch-env run --env mine -- env/bin/python -V", ["--export=ALL,TORCH_ENV_CONFIG=x"], {}, "site.lua"),
    ("/local/env/bin/python x.py", [], {}, "the nodes may have another"),
    ("torch-env run --env cpu --skip script -- " + DOOMED, [], {}, "not checked: batch"),
])
def test_a_job_that_may_work_is_submitted(cluster, lines, options, variables, said):
    job = look(cluster, lines, *options, env=variables)
    assert job.code == 0 and said in job.stderr and "to start at" in job.stderr, job


def test_a_python_for_other_nodes_is_not_held_against_the_job(cluster):
    header = bytearray(Path("/bin/true").read_bytes())
    header[18] = 183  # aarch64
    cluster.write("arm/bin/python", bytes(header), 0o755)
    job = look(cluster, "arm/bin/python -c 'import torch'")
    assert job.code == 0 and "does not start on this host" in job.stderr, job


def test_the_command_line_outranks_the_variables_and_the_script(cluster):
    job = submit(cluster, f"#SBATCH --export=NONE\n{DOOMED}", "--export=ALL", env={"SBATCH_EXPORT": "NONE"})
    cluster.assert_not_submitted(job, "script.import")


@pytest.mark.parametrize("arguments", [["--version"], ["--help"], ["--no-such", "job.sh"], ["absent.sh"],
                                       ["-p", "nowhere", "job.sh"], ["--", "-x"], ["-N"], []], ids=str)
def test_the_output_and_the_exit_code_are_sbatchs(cluster, arguments):
    cluster.write("job.sh", "#!/bin/sh\n")
    real, ours = cluster.run("sbatch", *arguments), cluster.torch_env("sbatch", *arguments)
    others = [line for line in ours.stderr.splitlines() if not line.startswith("torch-env: ")]
    assert (ours.code, ours.stdout, others) == (real.code, real.stdout, real.stderr.splitlines())


def test_the_job_is_the_one_that_sbatch_would_submit(cluster):
    cluster.write("job.sh", '#!/bin/bash\nprintf "[%s]" "$@"; cat "$0"; ulimit -a\n'
                            "env | grep -v -e ^_= -e _ID= -e JOBID= -e _PID= -e SLUID= -e _TIME= | sort\n")
    seen = []
    for command in ("sbatch", "torch-env sbatch"):
        job = cluster.shell(f"cat job.sh | {command} --parsable -w node1 -o piped && "
                            f"{command} -W -w node1 -o named job.sh '' 'a b' -- --torch-env '$(x)'")
        assert job.code == 0 and job.stdout.startswith(f"{job.id}\n"), job
        seen.append([(cluster.work / name).read_text() for name in ("piped", "named")])
    assert seen[0] == seen[1] and seen[0][1].startswith("[][a b][--][--torch-env][$(x)]")


@pytest.mark.parametrize("lines, options", [(f"#SBATCH {CU121}", []), ("", [CU121])])
def test_the_plugins_option_is_explained_where_there_is_no_plugin(cluster, lines, options):
    job = submit(cluster, lines, *options)
    assert "torch-env run --env cu121 --" in job.stderr and "unrecognized option" in job.stderr, job
    assert job.code not in (0, 78) and job.id is None, job


def test_with_the_plugin_its_options_and_its_mode_count(cluster):
    cluster.plugstack("optional")
    job = submit(cluster, f"#SBATCH --torch-env=cpu\n{DOOMED}")
    cluster.assert_not_submitted(job, "--torch-skip=script.import")
    assert look(cluster, DOOMED, "--torch-env=cpu", "--torch-skip=script.import").code == 0
    assert look(cluster, DOOMED, "--torch-env=typo").stderr.count("error[profile.unknown]") == 1
    cluster.plugstack("optional", "mode=warn")
    assert look(cluster, DOOMED, "--torch-env=cpu").code == 0


def test_with_node_facts_the_nodes_are_judged_too(cluster, modules, site_packages):
    modules.standard()
    tiny_torch(site_packages)
    cluster.hardware(Machine([AmdDriver(), *two_amd_gpus()]))
    line = "torch-env run --env cu121 -- env/bin/python -c 'import torch'"
    assert look(cluster, line, GPU).code == 0
    facts.collect(cluster)
    cluster.assert_not_submitted(submit(cluster, line, GPU), "device.wrong-vendor")


def test_our_own_failure_holds_no_job_back(cluster):
    cluster.site("mode = ,")
    job = look(cluster, DOOMED)
    assert job.code == 0 and "not checked" in job.stderr and "site.lua:2" in job.stderr, job
    cluster.site("checks = { crash = function() os.execute('kill -SEGV $PPID') end }")
    job = look(cluster, DOOMED)
    assert job.code == 0 and "killed by signal 11" in job.stderr and "to start at" in job.stderr, job


def test_a_script_on_a_socket_is_judged_and_submitted_whole(cluster):
    through_socket = ("import os, socket, sys; ours, theirs = socket.socketpair(); "
                      "ours.sendall(sys.argv[1].encode()); ours.close(); os.dup2(theirs.fileno(), 0); "
                      "os.execvp('torch-env', ['torch-env', 'sbatch', '-o', 'out'])")
    job = cluster.submit("/usr/bin/python3", "-c", through_socket, f"#!/bin/sh\n{DOOMED}\n")
    cluster.assert_not_submitted(job, "script.import")
    job = cluster.submit("/usr/bin/python3", "-c", through_socket, "#!/bin/sh\necho whole\n")
    assert (cluster.work / "out").read_text() == "whole\n", job


@pytest.mark.parametrize("command", ["torch-env sbatch", "sbatch --torch-env=cpu"])
def test_the_script_is_the_one_that_sbatch_finds_under_chdir(cluster, command):
    cluster.plugstack("optional")
    facts.collect(cluster)
    cluster.write("job.sh", f"#!/bin/sh\n{cluster.work}/{DOOMED}\n")
    cluster.write("sub/job.sh", "#!/bin/sh\ntrue\n")
    assert cluster.shell(f"{command} --test-only -D sub job.sh").code == 0
    assert cluster.shell(f"{command} --test-only -D sub ./job.sh").code == 78


@pytest.mark.parametrize("wrapper", ['echo torch-env sbatch JOB; PYTHONPATH=lib exec /usr/bin/sbatch "$@"',
                                     'US=torch-env; "$US" sbatch "$@"'])
def test_behind_a_script_that_we_cannot_see_through_a_job_is_only_warned(cluster, wrapper):
    folder = cluster.write("bin/sbatch", f"#!/bin/sh\n{wrapper}\n", 0o755).parent
    job = look(cluster, DOOMED, env={"PATH": f"{folder}:{cluster.env['PATH']}"})
    assert "warning[script.import]" in job.stderr and job.stderr.count("bin/sbatch is a script") == 1, job


def test_a_users_own_sbatch_may_call_us(cluster):
    folder = cluster.write("bin/sbatch", '#!/bin/sh\nexec torch-env sbatch "$@"\n', 0o755).parent
    first = {"PATH": f"{folder}:{cluster.env['PATH']}"}
    job = cluster.submit(folder / "sbatch", "--wrap", DOOMED, env=first)
    cluster.assert_not_submitted(job, "script.import")
    assert "to start at" in cluster.run(folder / "sbatch", "--test-only", "--wrap=true", env=first).stderr


def test_a_host_without_sbatch_is_told_so(cluster):
    folder = symlink(cluster.work / "bin/torch-env", paths.TORCH_ENV).parent
    job = cluster.run("torch-env", "sbatch", write(cluster.work / "job.sh", "#!/bin/sh\n"),
                      env={"PATH": os.fspath(folder)})
    assert (job.code, job.stderr) == (127, "torch-env: sbatch: command not found\n")
