"""What ends a job before Python starts, what the system's Python lacks, and the line for a job not judged."""

from pathlib import Path

import pytest

from support import facts, paths
from support.cluster import admin
from support.environments import site_packages
from support.files import write
from support.submission import assert_silent, assert_told, offer, offer_step, project_with_idle_venv
from support.tiny_torch import tiny_torch

CU121 = "--torch-env=cu121"


@pytest.fixture
def project(cluster, modules):
    project_with_idle_venv(cluster, modules)


def slurm_makes_folders():
    return admin("sbatch", "--version").split()[-1] >= "23.02"


@pytest.mark.parametrize("option", ["--output=logs/%j.out", "--error=logs/%j.err", "--chdir=logs"])
def test_a_folder_for_the_log_is_refused_where_slurm_makes_none(cluster, project, option):
    script = cluster.write("job.sh", f"#!/bin/bash\n#SBATCH {option}\nmkdir -p logs\n")
    said = cluster.run("sbatch", "--test-only", CU121, script)
    really = cluster.submit("sbatch", script)
    assert (really.state == "COMPLETED") == slurm_makes_folders(), really
    if really.state == "COMPLETED":
        assert said.code == 0, said
    else:
        cluster.assert_not_submitted(said, "batch.output")
        assert cluster.run("mkdir", "logs").code == 0
    assert_silent(offer(cluster, option))


def test_a_log_in_a_folder_that_is_named_after_the_job_or_that_is_a_folder(cluster, project):
    assert cluster.run("mkdir", "-p", "logs/old", "alice").code == 0
    for log in "logs/%x/%j.out", "logs/%u/%j.out", "%u/%j.out", "logs", "logs/%x.out":
        script = cluster.write("job.sh", f"#!/bin/bash\n#SBATCH -J new -o {log}\ntrue\n")
        said = cluster.run("sbatch", "--test-only", CU121, script)
        assert (said.code == 0) == (cluster.submit("sbatch", script).state == "COMPLETED"), (log, said)


def test_a_folder_for_the_log_that_may_be_there_in_time(cluster, project):
    assert_silent(offer(cluster, "--output=/opt/on-the-nodes/log"))
    assert_silent(offer(cluster, "--output=/dev/null", "--error=%x-%j.err"))
    assert offer(cluster, "--output=logs/out", "--dependency=singleton").code == 0
    (cluster.work / "local").symlink_to("/on-the-nodes")
    assert offer(cluster, "--output=local/logs/out").code == 0
    job = offer(cluster, f"--output={paths.APPS}/alice/log")
    assert job.code == 0 and "warning[batch.output]" in job.stderr, job


def test_submitit_makes_the_folder_that_is_named_after_its_job(cluster, project):
    for line, is_warned in (("true", not slurm_makes_folders()), (": -m submitit.core._submit .", False)):
        script = cluster.write("job.sh", f"#!/bin/bash\n#SBATCH --output=%A_%a/log.out\n{line}\n")
        said = cluster.run("sbatch", "--test-only", "--array=0-1", CU121, script)
        assert said.code == 0 and ("warning[batch.output]" in said.stderr) == is_warned, said


def test_a_mistyped_chdir_is_warned_of_with_the_nearest_name(cluster, project):
    (cluster.work / "project").mkdir()
    for job in (offer(cluster, "--chdir=porject", "--output=/dev/null"),
                cluster.srun(CU121, "--chdir=porject", "true")):
        assert job.code == 0 and job.stderr.count("warning[batch.chdir]") == 1, job
        assert f"--chdir={cluster.work}/project" in job.stderr, job


def test_options_after_the_first_command_need_no_facts(cluster):
    cluster.write("job.sh", "#!/bin/bash\n#SBATCH -t 5\nset -e\n#SBATCH --gres=gpu:1 -t 9\ntrue\n")
    job = cluster.run("sbatch", "--test-only", CU121, "job.sh")
    assert job.code == 0 and "warning[batch.late-option]" in job.stderr, job
    assert "--gres" in job.stderr and "--time" not in job.stderr and "above line 3" in job.stderr, job


@pytest.mark.parametrize("python, id", [("python3", "script.import"), ("python", "python.not-found")])
def test_a_forgotten_activation_is_refused_before_the_queue(cluster, project, python, id):
    job = offer(cluster, wrap=f"{python} x.py")
    cluster.assert_not_submitted(job, id)
    assert ".venv/bin/activate" in job.stderr, job
    assert_silent(offer(cluster, wrap=f". .venv/bin/activate; {python} x.py"))


@pytest.mark.parametrize("file, python, id", [
    ("/usr/lib/python3/dist-packages/wanted.py", "python3", "script.import"),
    ("/usr/lib/python3/dist-packages/more.pth", "python3", "script.import"),
    ("/usr/local/bin/python3", "python3", "script.import"),
    ("/usr/local/bin/python", "python", "python.not-found")])
def test_what_only_the_nodes_system_has(cluster, project, file, python, id):
    write(Path(file), "")
    facts.collect(cluster)
    Path(file).unlink()
    assert_told(offer(cluster, wrap=f"{python} x.py"), id, "line 2 of the job script")


def test_facts_without_listings_refuse_nothing_for_the_systems_python(cluster, project):
    facts.edit(lambda kind, system: (kind.pop("commands"), kind.pop("packages")))
    assert_told(offer(cluster, wrap="python3 x.py"), "script.import", "the nodes may have another")


def test_a_python_that_is_not_judged_gets_one_line(cluster, project):
    cluster.write("bin/python", '#!/bin/sh\nexec .venv/bin/python "$@"\n', 0o755)
    job = cluster.srun(CU121, "--gres=gpu:1", "bin/python", "x.py")
    assert job.stdout == "ran\n" and job.stderr.count("not checked") == 1, job
    assert "a script of your own" in job.stderr and "to have it checked" in job.stderr, job
    assert_told(offer(cluster, "--export=NIL", wrap="python3 x.py"), "python", "--export=ALL")
    assert_told(offer(cluster, ":", "-n1", wrap="python3 x.py"), "submission", "heterogeneous")
    assert_silent(offer(cluster, "--export=NIL", "--torch-skip=python", wrap="python3 x.py"), "python")
    assert_silent(offer(cluster, "--export=NONE", wrap="hostname"))


def test_silence_means_that_the_jobs_python_was_judged(cluster, project):
    cluster.write("wrapper", "#!/usr/bin/perl\nexec @ARGV\n", 0o755)
    for words in (["xargs", "python3", "x.py"], ["./wrapper", "train"], ["on-the-nodes", "train"]):
        assert_told(offer_step(cluster, *words), "", "to have it checked")
        assert_told(offer(cluster, wrap=f"python3 --version; {' '.join(words)}"), "batch", "line 2")
    assert_silent(offer(cluster, wrap=".venv/bin/python x.py; on-the-nodes report"), "batch")
    write(site_packages(cluster.work / ".venv") / "accelerate/commands/launch.py", "")
    launch = ".venv/bin/python -m accelerate.commands.launch"
    assert_silent(offer(cluster, wrap=f"{launch} x.py"))
    assert_told(offer(cluster, wrap=f"{launch} x"), "script", "line 2", "ends in .py")
    write(site_packages(cluster.work / ".venv") / "meter.py", "")
    assert_told(offer(cluster, wrap=".venv/bin/python -m meter x.py"), "script", "line 2", "meter is handed")
    assert_silent(offer(cluster, wrap=".venv/bin/python -m meter --out new.py"))
    tiny_torch(site_packages(cluster.work / ".venv"))
    write(site_packages(cluster.work / ".venv") / "meter.py", "import torch\n")
    assert_told(offer(cluster, wrap=".venv/bin/python -m meter x.py"), "script", "line 2", "meter is handed")


def test_a_packages_command_needs_its_environment(cluster, project):
    cluster.write(".venv/bin/tune", f"#!{cluster.work}/.venv/bin/python\nfrom wanted import main\n", 0o755)
    for job in (offer(cluster, wrap="tune run"), offer_step(cluster, "tune", "run")):
        cluster.assert_not_submitted(job, "python.not-found")
        assert ".venv/bin/activate" in job.stderr, job
    facts.edit(lambda kind, system: kind["packages"].update({"/usr/lib/python3/dist-packages": ["wanted"]}))
    assert_told(offer(cluster, wrap="tune run"), "python.not-found", "the nodes may have")


def test_a_job_that_exports_nothing_has_the_variables_of_a_login(cluster, project):
    active = {"PATH": f"{cluster.work}/.venv/bin:{cluster.env['PATH']}"}
    script = cluster.write("job.sh", "#!/bin/bash\n#SBATCH --export=NONE\npython3 x.py\n")
    cluster.assert_not_submitted(cluster.run("sbatch", "--test-only", CU121, script, env=active),
                                 "script.import")
    assert cluster.submit("sbatch", script, env=active).state == "FAILED"
    profile = write(paths.HOME / ".bash_profile", f". {cluster.work}/.venv/bin/activate\n")
    try:
        job = cluster.submit("sbatch", CU121, "--gres=gpu:1", script)
    finally:
        profile.unlink()
    assert job.state == "COMPLETED" and "not checked" not in job.stderr, job


@pytest.mark.parametrize("option", ["--get-user-env", "--export=ALL,SEED=1"])
def test_an_option_that_adds_what_only_a_login_has(cluster, project, option):
    script = cluster.write("job.sh", f"#!/bin/bash\n#SBATCH {option}\n${{PYTHON:-python3}} x.py\n")
    for own, is_sound in ({}, True), ({"PYTHON": "python3"}, False):
        profile = write(paths.HOME / ".bash_profile", f"export PYTHON={cluster.work}/.venv/bin/python\n")
        try:
            really = cluster.submit("sbatch", script, env=own)
            job = cluster.run("sbatch", "--test-only", CU121, "--gres=gpu:1", script, env=own)
        finally:
            profile.unlink()
        assert (really.state, job.code) == (("COMPLETED", 0) if is_sound else ("FAILED", 78)), job
        assert "not checked" not in job.stderr, job
