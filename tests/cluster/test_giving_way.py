"""Our modules give way to a job's own, under each module system."""

import pytest

from support import facts, paths, rivals
from support.drawn_jobs import SYSTEMS, hold_the_invariant, use_system
from support.jobs import ENVIRONMENT_LINE, environments_of, libraries, loaded
from support.manual import CU121, GPU


@pytest.fixture(params=SYSTEMS)
def system(request, cluster, modules):
    use_system(cluster, modules, request.param)
    modules.gcc("11.3.0")


@pytest.mark.parametrize("seed", range(3))
def test_what_runs_without_the_option_runs_with_it(cluster, seed):
    hold_the_invariant(cluster, seed)


def test_a_script_gets_the_cuda_and_pytorch_that_it_loads(cluster, modules, system):
    rivals.toolkit(modules, "cuda/12.1.1", family="cuda")
    same_name = rivals.toolkit(modules, "cuda/12.4.1")
    other_name = rivals.toolkit(modules, "cudatoolkit/12.4.1", family="cuda")
    other_name.command("conflict", "cuda")
    older = rivals.toolkit(modules, "cuda/11.8.0")
    pytorch = modules.add("pytorch/2.4", prefix=rivals.torch_for(cluster, "env", "11.8.0").parent)
    rivals.load_if_absent(pytorch, older.name)
    job = cluster.sbatch(f"""set -e
        for name in {same_name.name} {other_name.name}; do module load $name; nvcc; module unload $name; done
        module load pytorch; python train.py; srun python train.py; srun printenv LOADEDMODULES CUDA_HOME
        """, CU121, GPU, env={"LMOD_DISABLE_SAME_NAME_AUTOSWAP": "yes", "LMOD_AUTO_SWAP": "no"})
    assert job.stdout.count("release 12.4") == 2, job
    assert job.stdout.splitlines()[2:] == [f"torch on {older.prefix}/lib64"] * 2 + [
        "cuda/11.8.0:pytorch/2.4", str(older.prefix)], job


def test_the_torch_of_a_pytorch_module_is_checked_as_any_other(cluster, modules):
    modules.gcc("11.3.0")
    cuda = rivals.toolkit(modules, "cuda/12.1.1")
    (cuda.prefix / "lib64/libnvJitLink.so.12").unlink()
    pytorch = modules.add("pytorch/2.4", prefix=rivals.torch_for(cluster, "env", "12.1.1").parent)
    pytorch.command("conflict", "cuda")
    pytorch.command("prepend_path", "LD_LIBRARY_PATH", cuda.prefix / "lib64")
    in_step = cluster.sbatch("perl -e1\nmodule load pytorch\nsrun python train.py", CU121, GPU)
    cluster.assert_refused(in_step, "libnvJitLink.so.12")
    facts.collect(cluster)
    cluster.assert_not_submitted(cluster.sbatch("module load pytorch\npython train.py", CU121, GPU),
                                 "library.missing")


def test_a_script_may_count_on_ours_as_prerequisites_and_gateways(cluster, modules):
    gcc = modules.gcc("11.3.0")
    modules.cuda("12.1.1")
    modules.add("mpi/1", under=gcc, env={"MPI": "here"}).command("prereq", "cuda")
    job = cluster.sbatch("set -e\nmodule load mpi\npython3 -c pass\nsrun printenv MPI", CU121, GPU)
    assert job.stdout == "here\n", job


def test_a_step_keeps_what_the_script_put_first_or_loaded_too(cluster, modules, system):
    modules.cuda("12.1.1")
    cluster.write("show.sh", ENVIRONMENT_LINE)
    job = cluster.sbatch("export PATH=/mine:$PATH CUDA_HOME=/my/cuda; srun bash show.sh\n"
                         f"module load cuda/12.1.1; srun {ENVIRONMENT_LINE}", CU121, GPU)
    changed, loaded_too = environments_of(job)
    assert changed["PATH"].startswith("/mine:/apps/") and changed["CUDA_HOME"] == "/my/cuda"
    assert loaded_too["CUDA_HOME"] == "/apps/cuda/12.1.1"
    for env in (changed, loaded_too):
        assert sorted(loaded(env)) == ["cuda/12.1.1", "gcc/11.3.0"]
        assert sorted(libraries(env)) == ["/apps/cuda/12.1.1/lib64", "/apps/gcc/11.3.0/lib64"]
    assert job.stderr.count("torch-env") == 1


def test_a_step_that_finds_no_torch_under_auto_keeps_the_jobs_modules(cluster, modules):
    modules.standard()
    job = cluster.sbatch("srun --torch-env=auto printenv CUDA_HOME", CU121, GPU)
    assert job.stdout == "/apps/cuda/12.1.1\n", job


def test_a_step_that_needs_nothing_is_never_refused(cluster):
    folder = rivals.torch_for(cluster, "env", "12.4.1", self_contained=True)
    job = cluster.sbatch(f"set -e\n{folder}/python train.py\nsrun hostname\nsrun bash -c 'echo $HOME'\n"
                         "CUDA_VISIBLE_DEVICES=7 srun --gres=none hostname", CU121, GPU, "-w", "node1")
    assert (job.code, job.stdout.count("node1\n")) == (0, 2) and "library." not in job.stderr, job
    alone = cluster.srun(CU121, GPU, "hostname")
    assert alone.code == 0 and "warning[library.missing]" in alone.stderr, alone


def test_a_wheel_keeps_its_libraries_in_a_terminal_and_after_unset(cluster, modules):
    modules.gcc("11.3.0")
    rivals.toolkit(modules, "cuda/12.1.1")
    folder = rivals.torch_for(cluster, "env", "12.4.1", self_contained=True)
    shell = cluster.srun(CU121, GPU, "--pty", "bash", input=f"{folder}/python train.py; exit\n")
    script = cluster.sbatch(f"unset LD_LIBRARY_PATH\necho train.py | srun xargs {folder}/python", CU121, GPU)
    for job in (shell, script):
        assert f"torch on {folder.parent}" in job.stdout and "/apps/cuda" not in job.stdout, job


def test_the_ranks_of_a_steps_script_may_each_have_a_torch(cluster, modules):
    modules.gcc("11.3.0")
    rivals.toolkit(modules, "cuda/12.1.1")
    first = rivals.torch_for(cluster, "first", "12.2.0", self_contained=True)
    second = rivals.torch_for(cluster, "second", "12.4.1", self_contained=True)
    script = cluster.write("run.sh", f"if [ $SLURM_PROCID = 0 ]; then {first}/python -I train.py\n"
                                     f"else {second}/python -I train.py; fi\n")
    job = cluster.srun(CU121, GPU, "-n2", "bash", script)
    assert job.code == 0 and f"torch on {second.parent}" in job.stdout, job


def test_the_torch_of_a_steps_script_is_found_and_excuses_a_broken_module(cluster, modules):
    modules.gcc("11.3.0")
    cuda = rivals.toolkit(modules, "cuda/12.1.1")
    wheel = rivals.torch_for(cluster, "wheel", "12.4.1", self_contained=True)
    script = cluster.write("run.sh", f"export PYTHONPATH=$PWD PATH={wheel}:$PATH\npython train.py\n")
    alone = cluster.srun(GPU, "bash", script)
    assert alone.code == 0 and cluster.srun(CU121, GPU, "bash", script).stdout == alone.stdout
    cuda.command("LmodError", "retired")
    job = cluster.srun(CU121, GPU, "bash", script)
    assert job.stdout == alone.stdout and "warning[module.load-failed]" in job.stderr, job
    for command in (["hostname"], ["ls", "train.py"], [wheel / "python", "--version"], None):
        job = cluster.srun(CU121, GPU, *command) if command else cluster.sbatch("hostname", CU121, GPU)
        assert job.code == 0 and "warning[module.load-failed]" in job.stderr, job


def test_a_search_that_runs_out_of_time_blames_no_module(cluster, modules):
    for minor in range(1, 9):
        slow = modules.cuda(f"12.{minor}.1")
        slow.append('local t = os.clock() repeat until os.clock() > t + 0.5 LmodError("not here")')
    cluster.plugstack("optional", f"config={paths.SITE_LUA} deadline=4")
    job = cluster.srun(CU121, GPU, "perl", "-e", "print 1")
    assert job.stdout == "1" and "not checked" in job.stderr, job


def test_a_step_whose_torch_is_unknown_keeps_the_folders_that_its_job_was_lent(cluster, modules):
    modules.gcc("11.3.0")
    rivals.toolkit(modules, "cuda/12.1.1", family="cuda")
    older = rivals.toolkit(modules, "cudatoolkit/11.8.0", family="cuda")
    pytorch = modules.add("pytorch/2.4", prefix=rivals.torch_for(cluster, "env", "11.8.0").parent)
    pytorch.command("load", older.name)
    cluster.write("job.sh", "#!/bin/bash\necho train.py | srun xargs python\n")
    job = cluster.shell(f"module load pytorch; sbatch --wait -o out {CU121} {GPU} job.sh; cat out")
    assert f"torch on {older.prefix}/lib64" in job.stdout, job


def test_a_steps_script_may_bring_the_libraries_that_the_profile_lacks(cluster, modules):
    modules.gcc("11.3.0")
    own = rivals.toolkit(modules, "cuda/12.1.1")
    own.file.unlink()
    env = rivals.torch_for(cluster, "env", "12.1.1")
    cluster.write("group/libs.lua", f'prepend_path("LD_LIBRARY_PATH", "{own.prefix}/lib64")\n')
    for lines in (f"export LD_LIBRARY_PATH={own.prefix}/lib64", "module use $PWD/group; module load libs"):
        job = cluster.srun(CU121, GPU, "bash", cluster.write("run.sh", f"{lines}\n{env}/python train.py\n"))
        assert job.stdout == f"torch on {own.prefix}/lib64\n" and "library.missing" not in job.stderr, job


def test_a_broken_module_stops_no_batch_script_whose_step_does_without_it(cluster, modules):
    modules.gcc("11.3.0")
    rivals.toolkit(modules, "cuda/12.1.1").command("LmodError", "retired")
    wheel = rivals.torch_for(cluster, "wheel", "12.4.1", self_contained=True)
    job = cluster.sbatch(f"srun {wheel}/python train.py", CU121, GPU)
    assert job.code == 0 and "torch on" in job.stdout, job


def test_a_script_that_counts_on_an_unset_pythonpath_finds_it_so(cluster, modules):
    modules.gcc("11.3.0")
    rivals.toolkit(modules, "cuda/12.1.1")
    env = rivals.torch_for(cluster, "env", "12.1.1")
    cluster.write("src/own.py", "")
    cluster.write("train.py", "import own, torch\n")
    for first in ":", "getopt x":
        script = cluster.write("run.sh", f"#!/bin/bash\n{first}\nexport PYTHONPATH=${{PYTHONPATH:-src}}\n"
                               f"{env}/python train.py\n")
        job = cluster.srun(CU121, GPU, "bash", script)
        assert job.code == 0, job
        job = cluster.submit("sbatch", CU121, GPU, script)
        assert job.state == "COMPLETED", job
