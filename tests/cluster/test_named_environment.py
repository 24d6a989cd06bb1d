"""The option names an environment, through srun, sbatch and salloc."""

from support import paths, tripwires
from support.environments import bare_venv
from support.files import write
from support.manual import GPU, venv
from support.runners import SCRIPT, conda_like, hand_over, older_toolkit, self_contained_torch


def test_steps_keep_a_relative_environment_through_cd_purge_and_export_none(cluster, modules):
    older_toolkit(modules)
    prefix = cluster.work / ".venv"
    self_contained_torch(bare_venv(prefix))
    bare_venv(cluster.work / "sub/.venv")
    x = cluster.write("x.py", SCRIPT)
    job = cluster.sbatch(f"""#SBATCH --torch-env=./.venv {GPU}
set -e
cd sub
module purge
python {x}
srun python {x}
srun --export=NONE {prefix}/bin/python -c 'import os; print(os.environ["VIRTUAL_ENV"])'
srun --torch-env=./.venv printenv VIRTUAL_ENV
source .venv/bin/activate
srun printenv VIRTUAL_ENV
""")
    assert job.stdout.split() == [str(prefix)] * 3 + [f"{cluster.work}/sub/.venv"] * 2, job

    job = cluster.salloc("--torch-env=./.venv", GPU, "bash", "-c", f"cd sub; python {x}; srun python {x}")
    assert job.stdout.split() == [str(prefix)] * 2, job


def test_what_an_activation_starts_in_the_background_goes_on(cluster):
    prefix = cluster.work / "env"
    self_contained_torch(conda_like(prefix))
    write(prefix / "etc/conda/activate.d/own.sh", "(sleep 1; echo out; echo err >&2; touch staged) &\n")
    hand_over(cluster)
    job = cluster.sbatch("for i in $(seq 200); do [ -e staged ] && exit; sleep 0.1; done; exit 1",
                         f"--torch-env={prefix}", "--gres=gpu:1")
    assert job.code == 0, job


def test_a_line_added_to_a_venvs_script_runs(cluster):
    python, _ = venv(cluster)
    with python.with_name("activate").open("a") as script:
        script.write(f"touch {cluster.work}/staged\n")
    job = cluster.srun(f"--torch-env={python.parents[1]}", "ls", "staged")
    assert job.code == 0, job


def test_a_conda_name_is_activated_once_for_the_job(cluster):
    prefix, log = cluster.work / "far/LLM", cluster.work / "log"
    self_contained_torch(conda_like(prefix))
    write(prefix / "etc/conda/activate.d/own.sh", f"echo ran >>{log}; export OWN=yes\n")
    cluster.write("x.py", SCRIPT)
    hand_over(cluster)
    cluster.env["CONDA_ENVS_PATH"] = str(prefix.parent)
    with tripwires.unchanged(cluster):
        assert cluster.run("sbatch", "--test-only", "--torch-env=LLM", GPU, "--wrap=python x.py").code == 0
    job = cluster.sbatch("srun python x.py; srun -n1 printenv OWN", "--torch-env=LLM", "-n2", "--gres=gpu:2")
    assert job.stdout.split() == [str(prefix), str(prefix), "yes"] and log.read_text() == "ran\n", job
    assert cluster.sbatch("python x.py", "--torch-env=LLM", GPU, "--export=NONE").stdout == f"{prefix}\n"


def test_srun_takes_a_tilde_and_a_missing_folder_is_refused_where_that_is_sure(cluster):
    self_contained_torch(bare_venv(paths.HOME / "envs/LLM"))
    cluster.write("x.py", SCRIPT)
    for name in ("~/envs/LLM", f"~{paths.USER}/envs/LLM"):
        job = cluster.srun(f"--torch-env={name}", GPU, "python", "x.py")
        assert job.stdout == f"{paths.HOME}/envs/LLM\n", job
    job = cluster.srun("--torch-env=~/envs/llm", GPU, "python", "x.py")
    cluster.assert_not_submitted(job, "profile.unknown")
    assert "envs/LLM" in job.stderr
    cluster.assert_refused(cluster.srun("--torch-env=/local/env", GPU, "python", "x.py"), "profile.unknown")


def test_the_fix_for_a_python_module_that_hides_the_environment_works(cluster, modules):
    self_contained_torch(bare_venv(cluster.work / "env"))
    bare_venv(cluster.work / "other")
    modules.add("python/3.11", prefix=cluster.work / "other")
    cluster.write("x.py", SCRIPT)
    fix = f"export PATH={cluster.work}/env/bin:$PATH"
    job = cluster.sbatch("module load python\npython x.py", "--torch-env=./env", GPU)
    assert job.code == 78 and "python.no-torch" in job.stderr and fix in job.stderr, job
    assert cluster.sbatch(f"module load python\n{fix}\npython x.py", "--torch-env=./env", GPU).code == 0
