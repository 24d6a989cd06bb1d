"""The option from a variable, a partition's default, and the variables that a site sets."""

import json

import pytest

from support import facts, paths, rivals
from support.jobs import PYTHON
from support.manual import installed, venv

GPU = "--gres=gpu:1"
SHOW = 'echo "profile ${TORCH_ENV_PROFILE-none}"'


@pytest.fixture
def python(cluster, modules):
    """Its torch needs the site's CUDA, and train.py imports it."""
    modules.gcc("11.3.0")
    rivals.toolkit(modules, "cuda/12.1.1")
    return rivals.torch_for(cluster, "site", "12.1.1") / "python"


def set_default(cluster, value="gpu:cu121"):
    cluster.plugstack("optional", f"config={paths.SITE_LUA} default={value}")


def test_each_client_has_its_variable(cluster):
    step = ("bash", "-c", SHOW)
    assert cluster.srun(*step, env={"SLURM_TORCH_ENV": "cpu"}).stdout == "profile cpu\n"
    for_others = {"SBATCH_TORCH_ENV": "cpu", "SLURM_TORCH_ENV": ""}
    assert cluster.srun(*step, env=for_others).stdout == "profile none\n"
    assert cluster.salloc("srun", *step, env={"SALLOC_TORCH_ENV": "cpu"}).stdout == "profile cpu\n"
    refused = cluster.sbatch(SHOW, env={"SBATCH_TORCH_ENV": "cu1211x"})
    cluster.assert_not_submitted(refused, "profile.unknown")
    assert "SBATCH_TORCH_ENV" in refused.stderr, refused


def test_a_variable_ranks_as_slurms_own_do(cluster):
    script = f"#SBATCH --torch-env=nowhere\n{SHOW}"
    for options, profile in (((), "cpu"), (("--torch-env=none",), "none")):
        job = cluster.sbatch(script, *options, env={"SBATCH_TORCH_ENV": "cpu"})
        assert job.stdout == f"profile {profile}\n", job
    for lines, profile in (("#SBATCH --torch-env=cpu\n", "cpu"), ("", "none")):
        job = cluster.sbatch(f"{lines}{SHOW}; env | grep -c OPTION_torch_env",
                             env={"SBATCH_TORCH_ENV": "auto"})
        assert job.code == 0 and job.stdout.startswith(f"profile {profile}\n"), job
    mistyped = cluster.srun("--torch-env=cpu", "true", env={"SLURM_TORCH_CHECK": "x"})
    assert "SLURM_TORCH_CHECK takes" in mistyped.stderr, mistyped
    job = cluster.sbatch(f"srun bash -c '{SHOW}'\nexport SLURM_TORCH_CHECK=warn SLURM_TORCH_DIST=1\n"
                         f"srun {PYTHON} -c 'import os; print(os.environ[\"RANK\"]); import absent' || true",
                         "--torch-env=cpu", env={"SLURM_TORCH_ENV": "nowhere"})
    assert job.stdout == "profile cpu\n0\n" and "warning[script.import]" in job.stderr, job


def test_a_default_serves_a_job_that_uses_torch(cluster, python):
    assert cluster.srun(GPU, python, "train.py").code == 1
    set_default(cluster)
    for job in (cluster.srun(GPU, "-N2", "-n4", python, "train.py"),
                cluster.sbatch(f"{python} train.py", GPU),
                cluster.sbatch(f"eval \"$(cat <<< 'srun {python} train.py')\"", GPU)):
        assert job.code == 0 and job.stderr.count("cu121: loaded") == 1, job
    assert cluster.srun(GPU, "--torch-env=none", python, "train.py").code == 1
    set_default(cluster, "elsewhere:cu121")
    assert cluster.srun(GPU, python, "train.py").code == 1


def test_a_default_leaves_any_other_job_alone(cluster, python):
    cluster.write("plain.py", "import os\nprint(sorted(os.environ), len(os.sched_getaffinity(0)))\n")
    cluster.write("maybe.py", "def unused():\n    import torch\n")
    script = f"{python} maybe.py; {PYTHON} maybe.py; {PYTHON} -c 'import torch' 2>/dev/null || echo no\n"
    script += f"{python} plain.py; srun env | cut -d= -f1 | sort\n"
    script += f"srun {python} -c 'import absent' 2>/dev/null"
    banner = f"{PYTHON} plain.py; {PYTHON} -c 'import torch' 2>/dev/null"
    before = cluster.sbatch(script, "-c2")
    cluster.site('env = { SET_BY_SITE = "1" }')
    set_default(cluster)
    after = cluster.sbatch(script, "-c2")
    assert (after.code, after.stdout, after.stderr) == (1, before.stdout, ""), after
    assert cluster.sbatch(banner).stderr == ""


def test_a_login_shells_variables_do_not_make_a_job_use_torch(cluster, python):
    set_default(cluster)
    for env in ({"SLURM_TORCH_DIST": "1", "SLURM_TORCH_PREFLIGHT": "5"}, {"SLURM_TORCH_CHECK": "x"}):
        job = cluster.srun("sh", "-c", "echo ${TORCH_ENV_PROFILE-none} ${RANK-none}", env=env)
        assert (job.code, job.stdout, job.stderr) == (0, "none none\n", ""), job
    job = cluster.srun(GPU, python, "train.py", env={"SLURM_TORCH_CHECK": "x"})
    assert job.code == 0 and job.stderr.count("SLURM_TORCH_CHECK takes") == 1, job
    ranked = "import os, torch; print(os.environ['RANK'])"
    assert cluster.srun(GPU, python, "-c", ranked, env={"SLURM_TORCH_DIST": "1"}).stdout == "0\n"


def test_without_a_default_such_a_variable_is_silent(cluster):
    assert cluster.srun("true", env={"SLURM_TORCH_DIST": "1"}).stderr == ""


def test_a_default_starts_no_python_that_cannot_concern_it(cluster):
    python, site = venv(cluster)
    starts = cluster.write("starts", "")
    (site / "distutils-precedence.pth").write_text(f"import os; open('{starts}', 'a').write('.')\n")
    installed(site, "tables", "1.0")
    cluster.write("tools.py", "import json\n")
    cluster.write("plain.py", "import os, tables, tools\n")
    cluster.run(python, "-c", "")
    once = starts.read_text()
    set_default(cluster)
    assert cluster.srun(python, "plain.py").code == cluster.sbatch(f"{python} plain.py").code == 0
    set_default(cluster, "second:cu121")
    assert cluster.srun(python, "-c", "import torch").code == 1
    assert once and starts.read_text() == once * 4


def test_a_default_refuses_on_proof_alone(cluster, python):
    facts.collect(cluster)
    set_default(cluster)
    without_gpu = cluster.srun(python, "train.py")
    assert without_gpu.code == 0 and "warning[device.not-requested]" in without_gpu.stderr, without_gpu
    doomed = f"{python} -c 'import torch, absent'"
    cluster.assert_not_submitted(cluster.sbatch(doomed, GPU), "script.import")
    cluster.assert_not_submitted(cluster.sbatch(f"{PYTHON} train.py", GPU), "python.no-torch")
    set_default(cluster, "gpu:cu121:warn")
    warned = cluster.sbatch(doomed, GPU)
    assert warned.code == 1 and "warning[script.import]" in warned.stderr, warned


@pytest.mark.parametrize("site, default", [("base = {", "gpu:cu121"), ("", "gpu:cu999")])
def test_the_sites_mistake_does_not_reach_a_job_that_did_not_ask(cluster, modules, site, default):
    wheel = rivals.torch_for(cluster, "wheel", "12.4.1", self_contained=True)
    cluster.site(site)
    set_default(cluster, default)
    job = cluster.srun(GPU, wheel / "python", "train.py")
    assert (job.code, job.stderr) == (0, ""), job
    results = json.loads(facts.as_root("doctor", "--json").stdout)["installation"]
    assert any(row["result"] == "failed" and row["test"] in ("site.lua", "defaults") for row in results)


def test_the_site_sets_variables_with_the_jobs_own_values(cluster):
    cluster.site("""env = { A = "site", B = "site", C = "site", KEPT = "site",
                            CACHE = function(job) return "/scratch/" .. job.user .. "/" .. job.id end },
                    partitions = { gpu = { env = { B = "partition", C = "partition" } } },
                    profiles = { cpu = { env = { C = "profile" } } }""")
    job = cluster.srun("--torch-env=cpu", "sh", "-c", "echo $A $B $C $KEPT $CACHE", env={"KEPT": "mine"})
    assert job.stdout == f"site partition profile mine /scratch/{paths.USER}/{job.id}\n", job
    cluster.site("env = {\nCACHE = function(job) return job.nothing .. '' end }")
    job = cluster.srun("--torch-env=cpu", "true")
    assert job.code == 70 and "site.lua:3" in job.stderr, job


def test_a_refusal_is_left_in_an_empty_comment(cluster):
    doomed = ("--torch-env=cpu", PYTHON, "-c", "import absent")
    assert cluster.job_field(cluster.srun(*doomed).id, "Comment") == "torch-env:script.import"
    assert cluster.job_field(cluster.srun("--comment=mine", *doomed).id, "Comment") == "mine"
    array = cluster.sbatch(f"[ $SLURM_ARRAY_TASK_ID = 1 ] || {PYTHON} -c 'import absent' || exit",
                           "--torch-env=cpu", "--array=1-2", "--wait")
    comments = cluster.run("squeue", "-h", "-r", "-t", "all", "-j", str(array.id), "-S", "i", "-o", "%K %k")
    assert sorted(comments.stdout.splitlines()) == ["1 (null)", "2 torch-env:script.import"], array
