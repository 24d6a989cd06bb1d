"""The manual's pages on site.lua, on the verdict before the queue and on the site's limits."""

import json

import pytest

from support.manual import CPU, CU121, GPU, check, installed, venv
from support import facts, paths
from support.files import call, write
from support.hardware import Machine
from support.jobs import PRINT_ENVIRONMENT, PYTHON, environment_of, loaded, unread_script
from support.modules import ModuleTree
from support.nodes import stand_in_torch
from support.submission import assert_silent, offer, system_log
from support.vendors import AmdDriver, AscendDriver, cann, two_amd_gpus, two_npus, unclaimed_a100
from support.wheels import wheel

DOOMED = (PYTHON, "-c", "import absent_package")
AMD = Machine([AmdDriver(), *two_amd_gpus()])


def test_a_partition_has_its_own_base_path_and_values(cluster, modules):
    modules.add("arch/plain")
    ModuleTree(paths.APPS / "more").add("arch/second")
    cluster.site('base = { "arch/plain" }, partitions = { second = { base = { "arch/second" }, '
                 'modulepath = { "/apps/more/modulefiles" } } }, '
                 'profiles = { cpu = { env = { A = 1, B = 1 }, '
                 'partitions = { second = { env = { B = 2 }, default_gres = "gpu:2" } } } }')
    found = environment_of(cluster.srun(CPU, "-p", "second", *PRINT_ENVIRONMENT))
    assert (loaded(found), found["A"], found["B"]) == (["arch/second"], "1", "2")
    assert found["CUDA_VISIBLE_DEVICES"] == "0,1"
    assert cluster.torch_env("resolve", "--partition=second", "cpu").stdout == "arch/second\n"


@pytest.mark.parametrize("named", ['modules = { "gcc/11.3.0", "cuda/12.1.1" },', ""], ids=["named", "rule"])
def test_scripts_are_sourced_after_named_modules_and_before_chosen_ones(cluster, modules, named):
    modules.standard()
    write(paths.APPS / "after.sh", 'export SEEN="$CUDA_HOME"\n')
    cluster.site(f'profiles = {{ cu121 = {{ {named} source = {{ "/apps/after.sh" }} }} }}')
    found = environment_of(cluster.srun(CU121, GPU, *PRINT_ENVIRONMENT))
    assert found["SEEN"] == (found["CUDA_HOME"] if named else "")


def test_master_addr_is_told_the_partition(cluster):
    cluster.site('master_addr = function(node, partition) return node .. "." .. partition end')
    job = cluster.srun(CPU, "--torch-dist", "-p", "second", *PRINT_ENVIRONMENT)
    assert environment_of(job)["MASTER_ADDR"] == "node2.second"


def test_cann_is_found_in_the_home(cluster):
    cluster.hardware(Machine([AscendDriver(), *two_npus()]))
    home = cann(paths.HOME / "Ascend/ascend-toolkit/8.0.RC1", "8.0.RC1")
    job = cluster.srun("--gres=npu:1", "--torch-env=cann8.0.rc1", *PRINT_ENVIRONMENT)
    assert environment_of(job)["ASCEND_HOME_PATH"] == str(home)


def test_data_adds_a_toolkit(cluster):
    cluster.assert_not_submitted(cluster.srun("--torch-env=cu140", "true"), "profile.unknown")
    cluster.site('data = { toolkits = { cuda = { ["14.0"] = { gcc = 16, cudnn = 9 } } } }')
    assert cluster.srun("--torch-env=cu140", "--torch-skip=library,driver", GPU, "true").code == 0


@pytest.mark.parametrize("group, name, command", [("library", "library.missing", ("./unread",)),
                                                  ("script", "script.import", DOOMED),
                                                  ("device", "device.hidden", ("true",))])
def test_an_id_outranks_its_group(cluster, modules, group, name, command):
    unread_script(cluster)
    if group != "library":
        modules.standard()
    cluster.site(f'severity = {{ {group} = "off", ["{name}"] = "error" }}')
    hide = ("env", "CUDA_VISIBLE_DEVICES=7") if group == "device" else ()
    cluster.assert_refused(cluster.srun(CU121, GPU, *hide, *command), name)


def test_doctor_changes_nothing(cluster, modules):
    wheel(paths.APPS / "house", "torch", "2.3.0+cpu")
    cluster.site('profiles = { cpu = { wheelhouse = "/apps/house" } }')
    assert "testing cpu" in cluster.torch_env("doctor").stderr
    assert [path for path in paths.HOME.rglob("*") if "torch-env" in str(path)] == []


def test_doctor_fails_a_node_without_facts(cluster):
    facts.collect(cluster)
    next(facts.FOLDER.glob("nodes/node2@*")).unlink()
    tests = json.loads(cluster.torch_env("doctor", "--json").stdout)["installation"]
    [result] = [test["result"] for test in tests if test["test"] == "node facts"]
    assert result != "ok"


SHOW_JOB = ('checks = { show = function(job) return { refuse = true, summary = table.concat({ '
            'tostring(job.started), tostring(job.profile), job.partition, job.node, job.command[2], '
            'job.torch.version, job.torch.platform, job.torch.release, job.modules[1] or "-", '
            'tostring(job.python.packages.typing_extensions) }, " ") } end }')


def test_a_sites_check_is_told_of_the_job(cluster, modules):
    modules.cuda("12.1.1")
    python, site = venv(cluster)
    stand_in_torch(site, "2.3.0+cu121", cuda="12.1", architectures="sm_80")
    cluster.site(SHOW_JOB)
    command = (CU121, GPU, "-p", "first", python, "-c", "pass")
    cluster.assert_refused(cluster.srun(*command),
                           "true cu121 first node1 -c 2.3.0+cu121 cuda 12.1 cuda/12.1.1")
    assert "false nil" in cluster.torch_env("check", python, "-c", "pass").stderr
    facts.collect(cluster, SHOW_JOB)
    cluster.assert_not_submitted(cluster.srun(*command), "false cu121 first node1 -c")


def test_a_sites_check_that_never_ends_is_not_checked(cluster):
    cluster.site("checks = { slow = function() while true do end end }")
    job = cluster.srun(CPU, "true")
    assert job.code == 0 and "not checked: local.slow" in job.stderr and "site.lua:2" in job.stderr, job


def test_the_help_desk_line_ends_a_refusal_by_the_second_node(cluster, modules):
    modules.standard()
    cluster.hardware(Machine([unclaimed_a100()]), "node2")
    cluster.site('help_desk = "Ask us"')
    job = cluster.srun("-N2", CU121, GPU, "true")
    assert "error[device.no-driver]" in job.stderr and "Ask us" in job.stderr, job


@pytest.mark.parametrize("mode", ["warn", "off"])
def test_the_log_says_what_enforce_gives_if_anything_was_checked(cluster, mode):
    cluster.site(f'mode = "{mode}"')
    with system_log() as entries:
        cluster.srun(CPU, *DOOMED)
        assert entries()[-1]["would_refuse"] == (mode == "warn")


def test_a_batch_job_logs_a_line_for_each_stage(cluster):
    with system_log() as entries:
        cluster.sbatch("srun true; srun true", CPU, "-N2")
        assert [entry["stage"] for entry in entries()] == ["submission", "batch", "step", "step"]


def test_plugstack_includes_are_followed_for_8_levels(cluster):
    other = write(paths.APPS / "other.lua", "return { profiles = { deep = { cpu = true } } }")
    write(paths.SLURM_ETC / "plugstack.conf", "include /apps/1.conf\n")
    for level in range(1, 8):
        write(paths.APPS / f"{level}.conf", f"include /apps/{level + 1}.conf\n")
    write(paths.APPS / "8.conf", f"optional {paths.PLUGIN} config={other}\n")
    assert "deep" in cluster.torch_env("list").stdout


def test_a_variable_that_is_too_long_is_named_and_the_job_runs(cluster):
    cluster.site('profiles = { cpu = { env = { BIG = ("x"):rep(140000) } } }')
    job = cluster.srun(CPU, "true")
    assert job.code == 0 and "BIG, which is longer than 128 KiB" in job.stderr, job


def test_past_the_size_limit_of_facts_the_message_names_the_file(cluster):
    facts.collect(cluster)
    write(facts.FOLDER / "kinds" / f"{facts.kinds()['node1']}.json", " " * (17 << 20))
    assert f"{facts.FOLDER}/kinds" in check(cluster, "--partition=gpu", "--env=cu121", "true").not_checked


@pytest.fixture
def mixed(cluster):
    """A CUDA job fails on node2 alone."""
    cluster.hardware(AMD, "node2")
    facts.collect(cluster)


@pytest.mark.parametrize("options, env, outcome", [
    ((GPU,), {"SBATCH_PARTITION": "second"}, "error"),
    (("-p", "second"), {"SBATCH_GRES": "gpu:1"}, "error"),
    ((GPU, "--exclude=node1"), {}, "error"),
    ((GPU, "--nodelist=node2"), {}, "error"),
    (("--gpus-per-node=1", "-p", "first,second"), {}, "warning"),
    ((GPU, "-p", "second", "--begin=now+1hour"), {}, "warning"),
    ((GPU, "-p", "second", "--export=NONE"), {}, "error"),
    (("--gpus=0", "-p", "second"), {}, None),
    (("--gres=none", "-p", "second"), {}, None),
])
def test_which_nodes_count(cluster, mixed, options, env, outcome):
    job = offer(cluster, *options, env=env)
    if outcome:
        assert f"{outcome}[device.wrong-vendor]" in job.stderr, job
    else:
        assert_silent(job)


@pytest.mark.parametrize("more", ["--nodes=2", "--ntasks=4"])
def test_there_are_never_too_few_candidates(cluster, modules, mixed, more):
    """Slurm adds node1 to the listed node, and the script runs there."""
    modules.standard()
    options = (CU121, GPU, "--nodelist=node2", more)
    assert cluster.sbatch("echo $SLURMD_NODENAME", *options[1:]).stdout == "node1\n"
    job = cluster.sbatch("echo $SLURMD_NODENAME", *options)
    assert job.stdout == "node1\n", job


@pytest.mark.parametrize("client", [("srun",), ("sbatch", "--test-only")])
def test_torch_platform_refuses_at_submission(cluster, modules, client):
    modules.standard()
    python, site = venv(cluster)
    stand_in_torch(site, "2.3.0+rocm6.0", hip="6.0.1")
    facts.collect(cluster)
    script = cluster.write("j.sh", f"#!/bin/bash\n{python} -c 'import torch'\n")
    command = (python, "-c", "import torch") if client == ("srun",) else (script,)
    cluster.assert_not_submitted(cluster.submit(*client, CU121, GPU, *command), "torch.platform")


def test_collect_takes_one_partition(cluster):
    facts.site(cluster)
    assert facts.as_root("node", "--collect", "--partition=second").returncode == 0
    assert set(facts.kinds()) == {"node2"}


def test_an_interactive_salloc_is_only_warned(cluster, mixed):
    job = cluster.salloc(CU121, GPU, "-p", "second", "true")
    assert job.code == 0 and "warning[device.wrong-vendor]" in job.stderr, job


def test_salloc_judges_its_srun_by_that_steps_options(cluster, modules, asset):
    """torch.cpu-only: a step that needs no GPU may say --gres=none."""
    modules.standard()
    python = asset("conda-cpu") / "bin/python"
    command = (CU121, GPU, "srun", "--gres=none", python, "-c", "import torch")
    assert cluster.salloc(*command).code == 0
    facts.collect(cluster)
    job = cluster.salloc(*command)
    assert job.code == 0, job


def test_facts_from_before_the_last_boot_are_not_used_by_hand(cluster, modules):
    modules.standard()
    facts.collect(cluster)
    for node, kind in facts.kinds().items():
        facts.assign(node, kind, gathered=1)
    assert "last boot" in check(cluster, "--partition=gpu", "--env=cu121", "true").not_checked


@pytest.mark.parametrize("data", ['module_names = { stems = { cuda = "gpu-runtime" } }',
                                  "toolkits = { cuda = 5 }"])
def test_a_job_names_site_lua_for_a_mistake_in_data(cluster, modules, data):
    modules.standard()
    cluster.site(f"data = {{ {data} }}")
    job = cluster.srun(CU121, GPU, "true")
    assert job.code == 70 and "site.lua" in job.stderr, job


def test_the_deadline_holds_at_submission(cluster, modules):
    facts.collect(cluster)
    cluster.plugstack("optional", f"config={paths.SITE_LUA} deadline=2")
    python = cluster.write("slow/python", "#!/bin/sh\nexec sleep 60\n", 0o755)
    assert cluster.srun("--test-only", CPU, python, "-c", "pass", timeout=8).code == 0


def test_a_refusal_writes_no_file(cluster):
    python, site = venv(cluster)
    installed(site, "thing", "1.0")
    call("chown", "-R", paths.USER, cluster.work)
    before = set(cluster.work.rglob("*")) | set(paths.HOME.rglob("*"))
    cluster.assert_refused(cluster.srun(CPU, python, "-c", "import thing, absent_package"), "script.import")
    assert set(cluster.work.rglob("*")) | set(paths.HOME.rglob("*")) == before
