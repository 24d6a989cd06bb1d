"""`torch-env why`, for jobs that ran without the option."""

import json

from support import facts, paths, rivals
from support.cluster import admin, wait_until
from support.jobs import PYTHON
from support.manual import installed, venv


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


def test_a_secret_in_the_jobs_dotenv_file_is_hidden(cluster):
    cluster.write(".env", "MY_TOKEN=in-a-dotenv-file\n")
    cluster.write("dies.py", "import os\nraise ValueError(os.getenv('MY_TOKEN'))\n")
    job = cluster.sbatch(f"set -a; . ./.env; {PYTHON} dies.py")
    assert "in-a-dotenv-file" in job.stderr and why(cluster, job.id).stdout.endswith("ValueError: $SECRET\n")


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


def test_only_its_owner_has_the_python_of_a_job_started(cluster):
    python, site = venv(cluster)
    starts = cluster.write("starts", "")
    (site / "distutils-precedence.pth").write_text(
        f"import os; print(os.getuid(), file=open('{starts}', 'a'))\n")
    installed(site, "thing", "1.0", "import absent\n")
    cluster.write("train.py", "import thing\n")
    # scontrol shows the name above the owner.
    job = cluster.sbatch("python train.py", "--job-name=x\n   UserId=root(0)", "--output=slurm-%j.out",
                         "--error=slurm-%j.out", env={"PATH": f"{python.parent}:{cluster.env['PATH']}"})
    starts.write_text("")
    assert f"is {paths.USER}'s" in facts.as_root("why", str(job.id)).stderr
    told = facts.as_root("why", cluster.work / f"slurm-{job.id}.out")
    assert "No module named 'absent'" in told.stdout and starts.read_text() == "", told
    copy = cluster.write("copy.log", (cluster.work / f"slurm-{job.id}.out").read_text())
    assert why(cluster, job.id, copy).code == 78 and starts.read_text() == ""
    assert "error[package.import]" in why(cluster, job.id).stdout and starts.read_text() != ""


def test_a_secret_of_the_script_is_not_passed_on(cluster):
    dies = "import os, sys; raise ValueError(os.environ['MY_KEY'] + ' ' + sys.argv[2])"
    job = cluster.sbatch(f'export MY_KEY=first-marked\n{PYTHON} -c "{dies}" --token second-marked')
    assert why(cluster, job.id).stdout.endswith("ValueError: $SECRET $SECRET\n"), job
