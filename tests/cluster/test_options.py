"""The plugin's options: where they are taken, and how they are inherited."""

import shutil
import subprocess

import pytest
from support import paths
from support.faults import helper_replaced
from support.files import write
from support.jobs import (ENVIRONMENT_LINE, PRINT_ENVIRONMENT, STANDARD, environment_of, environments_of,
                          libraries, loaded)
from support.sandbox.slurm import STATE

CU121 = ("--torch-env=cu121", "--gres=gpu:1")


@pytest.fixture(autouse=True)
def site(modules):
    modules.standard()
    modules.cuda("11.8.0")
    modules.cudnn("8.7.0", "cudnn/8.7.0_cuda11", cuda="11.8")


@pytest.mark.parametrize("client", ["srun", "sbatch", "salloc"])
def test_help_shows_the_options(cluster, client):
    shown = cluster.run(client, "--help").stdout
    for option in ("--torch-env=", "--torch-check=", "--torch-skip=", "--torch-bind=", "--torch-dist",
                   "--torch-preflight"):
        assert option in shown


@pytest.mark.parametrize("mode", ["optional", "required"])
def test_srun_loads_the_modules_and_says_so_in_one_line(cluster, mode):
    cluster.plugstack(mode)
    job = cluster.srun(*CU121, *PRINT_ENVIRONMENT)
    assert loaded(environment_of(job)) == STANDARD
    assert job.stderr == "torch-env: cu121: loaded gcc/11.3.0 cuda/12.1.1 cudnn/8.9.7\n"


def test_an_sbatch_line_is_obeyed_and_standard_output_stays_the_jobs(cluster):
    job = cluster.sbatch(f"#SBATCH --torch-env=cu121 --gres=gpu:1\n{ENVIRONMENT_LINE}")
    assert [loaded(env) for env in environments_of(job)] == [STANDARD]
    assert cluster.submit("sbatch", "--parsable", *CU121, "--wrap=true").stdout == f"{job.id + 1}\n"


def test_salloc_passes_the_profile_to_its_steps(cluster):
    job = cluster.salloc(*CU121, "srun", *PRINT_ENVIRONMENT)
    assert loaded(environment_of(job)) == STANDARD


def test_applying_the_profile_again_changes_nothing(cluster):
    cluster.site('profiles = { cu121 = { env = { NCCL_SOCKET_IFNAME = "ib0" } } }')
    job = cluster.sbatch(f"{ENVIRONMENT_LINE}\nsrun {ENVIRONMENT_LINE}", *CU121)
    outer, inner = environments_of(job)
    for name in outer:
        if not name.startswith(("SLURM", "_TORCH_ENV_RECORD", "TORCH_ENV_L")) and name not in ("_", "SHLVL"):
            assert inner[name] == outer[name], name
    assert outer["NCCL_SOCKET_IFNAME"] == "ib0"
    assert job.stderr.count("torch-env:") == 1


def test_an_inner_srun_overrides_the_profile_and_its_variables(cluster):
    cluster.site('profiles = { cu121 = { env = { FOR_CU121 = "yes" } } }')
    job = cluster.sbatch(f"srun --torch-env=cu118 {ENVIRONMENT_LINE}", *CU121)
    [inner] = environments_of(job)
    assert sorted(loaded(inner)) == ["cuda/11.8.0", "cudnn/8.7.0_cuda11", "gcc/11.3.0"]
    assert "/apps/cuda/12.1.1/lib64" not in libraries(inner)
    assert "FOR_CU121" not in inner
    assert "your" not in job.stderr


def test_a_step_inside_an_overriding_step_inherits_the_override(cluster):
    job = cluster.sbatch(f"srun --torch-env=cu118 srun --overlap {ENVIRONMENT_LINE}", *CU121)
    assert environments_of(job)[0]["TORCH_ENV_PROFILE"] == "cu118"


def test_none_cancels_the_profile_and_unloads_nothing(cluster):
    job = cluster.sbatch(f"srun --torch-env=none {ENVIRONMENT_LINE}\n"
                         f"module --force purge\nsrun --torch-env=none {ENVIRONMENT_LINE}", *CU121)
    assert [loaded(env) for env in environments_of(job)] == [STANDARD, STANDARD]


@pytest.mark.parametrize("export", ["NONE", "HOME"])
def test_a_job_that_exports_nothing_gets_its_modules_in_every_step(cluster, export):
    job = cluster.sbatch(f"{ENVIRONMENT_LINE}\nsrun {ENVIRONMENT_LINE}\nsrun sh -c 'ls / >/dev/null'",
                         *CU121, f"--export={export}")
    assert [loaded(env) for env in environments_of(job)] == [STANDARD, STANDARD]


def test_srun_that_exports_nothing_finds_the_submitters_modules(cluster, modules):
    cluster.modulepath(paths.APPS / "elsewhere")
    job = cluster.srun(*CU121, "--export=NONE", *PRINT_ENVIRONMENT, env={"MODULEPATH": modules.modulepath})
    assert loaded(environment_of(job)) == STANDARD


def test_with_no_module_path_anywhere_the_login_scripts_give_it(cluster):
    job = cluster.srun(*CU121, *PRINT_ENVIRONMENT, env={"MODULEPATH": None, "LMOD_CMD": None, "HOME": None})
    assert loaded(environment_of(job)) == STANDARD


@pytest.mark.parametrize("line, expected", [("#SBATCH --torch-env=cu118 --gres=gpu:1", "cuda/11.8.0"),
                                            ("", "cuda/12.1.1")])
def test_a_nested_sbatch_obeys_its_own_lines(cluster, line, expected):
    cluster.write("inner.sh", f"#!/bin/bash\n{line}\necho $TORCH_ENV_LENT\nenv | grep -c OPTION_torch_env\n")
    job = cluster.sbatch("sbatch --parsable --output=inner.out inner.sh", *CU121)
    cluster.final_state(int(job.stdout))
    modules, options = (cluster.work / "inner.out").read_text().splitlines()[-2:]
    assert [name for name in modules.split(":") if name.startswith("cuda/")] == [expected]
    assert options == ("1" if line else "0")


def test_a_module_decides_which_program_runs(cluster, modules):
    program = modules.prefix("python/3.12") / "bin/python"
    program.parent.mkdir(parents=True)
    program.symlink_to("/usr/bin/python3")
    modules.add("python/3.12")
    cluster.site('profiles = { cpu = { modules = { "python/3.12" } } }')
    job = cluster.srun("--torch-env=cpu", "python", "-c", "import sys; print(sys.executable)")
    assert job.stdout == f"{program}\n", job


@pytest.mark.parametrize("request_, expected", [((), "gpu:1"), (("--gres=gpu:2",), "gpu:2"),
                                                (("--gres=npu:1",), "npu:1"), (("--gpus=2",), None),
                                                (("--gres=gpu:0",), "gpu:0")])
def test_default_gres_is_for_a_job_that_asked_for_no_accelerator(cluster, request_, expected):
    cluster.site('profiles = { cu121 = { default_gres = "gpu:1" } }')
    job = cluster.srun("--torch-env=cu121", "--torch-check=off", *request_, "true")
    shown = subprocess.check_output(["scontrol", "show", "job", str(job.id)], text=True)
    per_node = [word.replace("gres/", "gres:") for word in shown.split() if word.startswith("TresPerNode=")]
    assert per_node == ([f"TresPerNode=gres:{expected}"] if expected else [])


def test_default_gres_reaches_the_steps_of_a_batch_job_and_is_not_added_to_them(cluster):
    cluster.site('profiles = { cu121 = { default_gres = "gpu:1" } }')
    assert cluster.sbatch("srun printenv SLURM_STEP_GPUS", "--torch-env=cu121").stdout == "0\n"
    job = cluster.sbatch("srun --torch-env=cu121 --torch-check=off echo started")
    assert job.stdout == "started\n", job


DEFAULT_GRES = 'profiles = { cu121 = { default_gres = "gpu:1" } }'
WITH_CPU_NODE = 'gpu*|NO|(null)|gpu:2|node1\ngpu*|NO|(null)|(null)|node2\nsecond|NO|(null)|(null)|node2'


def submit_held(cluster, *options):
    """What the user is told, and whether the job asks for a GPU."""
    job = cluster.run("sbatch", "--parsable", "--hold", "--torch-env=cu121", *options, "--wrap=true")
    assert job.code == 0, job
    return job.stderr, "gpu:1" in subprocess.check_output(["scontrol", "show", "job", job.stdout.strip()],
                                                          text=True)


def test_an_added_gres_is_told_in_the_one_line(cluster, modules):
    modules.standard()
    cluster.site(DEFAULT_GRES)
    step = cluster.srun("--torch-env=cu121", "true")
    for said in (step.stderr, submit_held(cluster)[0]):
        assert len(said.splitlines()) == 1 and "added --gres=gpu:1" in said, said
    assert "added" not in cluster.srun("--torch-env=cu121", "env", "CUDA_VISIBLE_DEVICES=-1", "true").stderr


def test_a_gres_that_no_node_has_is_not_added(cluster):
    cluster.site('profiles = { cu121 = { default_gres = "gpu:3" } }')
    said, _ = submit_held(cluster)
    assert "did not add --gres=gpu:3" in said


def test_a_gres_is_added_only_where_slurm_will_take_the_job(cluster):
    write(paths.APPS / "bin/sinfo", f"#!/bin/sh\necho '{WITH_CPU_NODE}'\n", 0o755)
    cluster.env["PATH"] = f"{paths.APPS}/bin:{cluster.env['PATH']}"
    cluster.site(DEFAULT_GRES)
    assert submit_held(cluster)[1]
    for option in ("--partition=second", "--nodes=2", "--nodelist=node[1-2]", "--torch-check=warn"):
        said, added = submit_held(cluster, option)
        assert not added and "did not add" in said, option
    assert submit_held(cluster, "--torch-check=warn", "--exclude=node2")[1]


def test_in_warn_mode_a_filter_gets_no_gres_to_reject(cluster):
    write(paths.SLURM_ETC / "job_submit.lua",
          "function slurm_job_submit(job) return job.gres and slurm.ERROR or slurm.SUCCESS end\n"
          "function slurm_job_modify() return slurm.SUCCESS end\n")
    cluster.slurm_conf("JobSubmitPlugins=lua")
    cluster.site(f'mode = "warn", {DEFAULT_GRES}')
    assert "job_submit" in submit_held(cluster)[0]


def test_the_example_site_file_stops_and_alters_no_job(cluster):
    shutil.copy(paths.PREFIX / "share/torch-env/etc/site.lua", paths.SITE_LUA)
    assert submit_held(cluster) == ("", False)
    job = cluster.srun("--torch-env=cu121", "echo", "ran")
    assert (job.code, job.stdout) == (0, "ran\n") and "warning[" in job.stderr, job


@pytest.mark.parametrize("option, complaint", [("--torch-check=maybe", "enforce, warn or off"),
                                               ("--torch-bind=tight", "auto or off"),
                                               ("--torch-skip=libary", "the nearest are library")])
def test_a_wrong_value_is_wrong_usage(cluster, option, complaint):
    job = cluster.srun(*CU121, option, "true")
    assert (job.code, job.id) == (64, None)
    assert complaint in job.stderr


def test_a_job_without_the_option_is_untouched_by_a_broken_site(cluster):
    paths.SITE_LUA.write_text("while true do end")
    cluster.plugstack("required", "config=relative nonsense")
    with_plugin = cluster.srun(*PRINT_ENVIRONMENT)
    cluster.plugstack(None)
    without = cluster.srun(*PRINT_ENVIRONMENT)
    assert with_plugin.stderr == ""
    assert environment_of(with_plugin).keys() == environment_of(without).keys()


NONE = "--torch-env=none"


@pytest.mark.parametrize("line", [
    ("srun", NONE, "-w", "node1", "true", ":", NONE, "-w", "node2", "true"),
    ("sbatch", "--wait", NONE, "job.sh", ":"),
    ("sbatch", "--wait", "--torch-env=cu121", "--torch-env", "none", "job.sh", ":"),
    ("salloc", NONE, "echo", "--torch-env=cu121", ":"),
])
def test_a_job_that_opts_out_starts_no_helper_though_its_line_has_a_colon(cluster, line):
    cluster.slurm_conf("SchedulerParameters=batch_sched_delay=0,sched_interval=1,bf_interval=1")
    cluster.write("job.sh", "#!/bin/sh\n#SBATCH --torch-env=cu121\ntrue\n")
    cluster.site("base = {")
    with helper_replaced(f'touch {cluster.work}/asked; exec $real "$@"'):
        job = cluster.run(*line)
    assert job.code == 0 and "torch-env:" not in job.stderr, job
    assert not (cluster.work / "asked").exists()


def test_without_the_option_the_plugin_starts_no_process_and_reads_no_file(cluster):
    slurmd = STATE / "node1.pid"
    trace = cluster.work / "node.trace"
    watch = ["strace", "-f", "-e", "trace=%file,%process"]

    def files_of_ours(*options):
        with subprocess.Popen([*watch, "-o", trace, "-p", slurmd.read_text().strip()], text=True,
                              stderr=subprocess.PIPE) as tracer:
            assert "attached" in tracer.stderr.readline()
            job = cluster.submit(*watch, "-o", "client.trace", "srun", "-w", "node1", *options, "true")
            tracer.terminate()
        assert job.code == 0, job
        lines = (trace.read_text() + (cluster.work / "client.trace").read_text()).splitlines()
        return [line for line in lines if "/torch-env/" in line and "torch_env.so" not in line]

    assert files_of_ours() == []
    assert files_of_ours(*CU121) != []


def test_the_plugin_exports_only_spanks_symbols_and_needs_no_cxx_runtime(cluster):
    exported = subprocess.check_output(["nm", "-D", "--defined-only", paths.PLUGIN], text=True).split()[2::3]
    assert {"plugin_name", "slurm_spank_task_init"} <= set(exported)
    assert [name for name in exported if not name.startswith(("plugin_", "slurm_spank_", "spank_"))] == []
    needed = subprocess.check_output(["readelf", "-d", paths.PLUGIN], text=True)
    assert not any(library in needed for library in ("stdc++", "lua", "hwloc", "libslurm"))
