"""`torch-env why`, for jobs that ran without the option."""

import json

from support import facts, paths, rivals
from support.cluster import admin, wait_until
from support.jobs import PYTHON


def why(cluster, *words):
    return cluster.torch_env("why", *map(str, words))


def test_a_missing_library_gets_its_module(cluster, modules):
    modules.gcc("11.3.0")
    rivals.toolkit(modules, "cuda/12.1.1")
    folder = rivals.torch_for(cluster, "site", "12.1.1")
    job = cluster.sbatch(f"{folder}/python train.py", "--gres=gpu:1")
    (cluster.work / "job.sh").unlink()
    for word in (job.id, f"{job.id}.err"):
        told = why(cluster, word)
        assert told.code == 78 and told.stdout.startswith(
            f"torch-env: job {job.id} died of its environment\n")
        assert "error[library.missing]" in told.stdout and "module load cuda/12.1.1" in told.stdout, told


def test_the_last_error_picks_among_the_faults(cluster):
    facts.collect(cluster)
    job = cluster.sbatch(f"{PYTHON} -c 'import first_absent'\n{PYTHON} -c 'import second_absent'",
                         "--array=3")
    told = json.loads(why(cluster, "--json", f"{job.id}_3").stdout)
    assert told["cause"] == "environment"
    assert ["second_absent" in finding["summary"] for finding in told["findings"]] == [True]


def test_an_arrays_number_leads_to_a_task_that_failed(cluster):
    job = cluster.sbatch("exit $((SLURM_ARRAY_TASK_ID % 2 * 3))", "--array=0-4", "--wait")
    told = why(cluster, job.id).stdout
    assert f"job {job.id}_1 ended with the code 3:0" in told and f"first being {job.id}_3" in told, told


def test_an_error_that_the_job_survived_and_an_output_with_no_folder(cluster):
    job = cluster.sbatch(f"{PYTHON} -c 'import absent'; exit 3")
    assert "code 3:0, after one of its commands had died" in why(cluster, f"{job.id}.batch").stdout
    job = cluster.submit("sbatch", "--output=absent/log", "--wrap", "true")
    assert job.state == "COMPLETED" or "error[batch.output]" in why(cluster, job.id).stdout  # 23.02 makes it


def test_other_causes_take_one_line(cluster):
    for script, cause in ((f"{PYTHON} -c '1 / 0'",
                           "the program's own error: ZeroDivisionError: division by zero"),
                          ("exit 3", "ended with the code 3:0"), ("true", "ended well")):
        told = why(cluster, cluster.sbatch(script).id)
        assert (told.code, told.stdout.count("\n")) == (0, 1) and cause in told.stdout, told
    held = cluster.run("sbatch", "--parsable", "--hold", "--wrap", "true").stdout.strip()
    assert why(cluster, held).stdout == f"torch-env: job {held} has not ended\n"
    cluster.run("scancel", held)
    assert why(cluster, held).stdout == f"torch-env: job {held} was cancelled\n"


def test_a_refusal_is_repeated(cluster):
    job = cluster.sbatch(f"{PYTHON} -c 'import absent'", "--torch-env=cpu")
    told = why(cluster, job.id)
    assert f"job {job.id} was refused for script.import" in told.stdout and "  fix " in told.stdout, told


def test_a_job_that_is_forgotten_or_anothers(cluster):
    told = why(cluster, 999999)
    assert told.code == 64 and "not know job 999999" in told.stderr and "output file" in told.stderr, told
    roots = admin("sbatch", "--parsable", "--output=/dev/null", "--chdir=/", "--wrap", "false").strip()
    wait_until(lambda: cluster.job_field(int(roots), "JobState") == "FAILED", "root's job to fail")
    assert f"job {roots} is root's" in why(cluster, roots).stderr
    assert f"is {paths.USER}'s" in facts.as_root("why", str(cluster.sbatch("false").id)).stderr
