"""torch-env as people run it: check, run, list, resolve and explain."""

import json
import re
import shutil

import pytest
from support import paths
from support.jobs import PRINT_ENVIRONMENT, STANDARD, environment_of, loaded


@pytest.fixture(autouse=True)
def site(modules):
    modules.standard()


def on_a_node(cluster, *arguments, **options):
    return cluster.srun("--gres=gpu:1", paths.TORCH_ENV, *arguments, **options)


def test_check_gives_the_verdict_and_runs_nothing(cluster):
    job = on_a_node(cluster, "check", "--env", "cu121", "--", "touch", "started")
    assert (job.code, job.stdout) == (0, "") and "may run" in job.stderr, job
    job = on_a_node(cluster, "check", "--env", "cu118", "--", "touch", "started")
    assert (job.code, job.stdout) == (78, "") and "--skip=library.missing" in job.stderr, job
    assert not (cluster.work / "started").exists()


@pytest.mark.parametrize("options, code, verdict", [((), 78, "fail"), (("--mode=warn",), 0, "warn"),
                                                    (("--skip", "library"), 0, "pass")])
def test_check_as_json(cluster, options, code, verdict):
    job = on_a_node(cluster, "check", "--json", "--env=cu118", *options, "true")
    document = json.loads(job.stdout)
    assert (job.code, document["schema"], document["verdict"]) == (code, 1, verdict)
    problems = [finding for finding in document["findings"] if finding["severity"] != "note"]
    assert [finding["id"] for finding in problems] == ([] if verdict == "pass" else ["library.missing"])
    for finding in problems:
        assert finding["summary"] and finding["evidence"] and isinstance(finding["fixes"], list)
    assert ("library" in [gap["what"] for gap in document["not_checked"]]) == (verdict == "pass")


def test_run_loads_the_modules_and_becomes_the_command(cluster):
    cluster.plugstack(None)
    job = on_a_node(cluster, "run", "--env=cu121", "--", *PRINT_ENVIRONMENT)
    assert loaded(environment_of(job)) == STANDARD
    job = on_a_node(cluster, "run", "--env=cu121", "sh", "-c", 'printf "[%s]" "$@"; exit 3', "sh", "--env",
                    "", "a b")
    assert (job.code, job.stdout) == (3, "[--env][][a b]")


def test_run_refuses_like_the_plugin(cluster):
    cluster.assert_refused(on_a_node(cluster, "run", "--env=cu118", "touch", "started"), "library.missing")
    assert not (cluster.work / "started").exists()


def test_run_says_when_there_is_no_such_program(cluster):
    job = cluster.torch_env("run", "--env=cpu", "--", "no-such-program")
    assert job.code == 127 and "no-such-program: command not found" in job.stderr, job


def test_list_shows_the_sites_profiles_and_those_its_modules_imply(cluster, modules):
    modules.cuda("11.8.0")
    modules.add("rocm/6.2.2")
    cluster.site('profiles = { lab = { cuda = "12.1", modules = { "cuda/12.1.1" } } }')
    listed = json.loads(cluster.torch_env("list", "--json").stdout)["profiles"]
    assert [profile["name"] for profile in listed] == ["lab", "cu118", "cu121", "rocm6.2", "cpu"]
    assert listed[0] == {"name": "lab", "platform": "cuda", "release": "12.1", "modules": ["cuda/12.1.1"]}
    assert re.search(r"^cu121 +cuda 12\.1 +cuda/12\.1\.1", cluster.torch_env("list").stdout, re.MULTILINE)


def test_resolve_prints_modules_that_can_be_loaded_by_hand(cluster):
    assert json.loads(cluster.torch_env("resolve", "cu121", "--json").stdout)["modules"] == STANDARD
    job = cluster.run("bash", "-c", "module load $(torch-env resolve cu121) && echo $LOADEDMODULES")
    assert job.stdout == ":".join(STANDARD) + "\n"
    job = cluster.torch_env("resolve", "cu118")
    assert (job.code, job.stdout) == (78, "") and "error[profile.no-toolkit]" in job.stderr


def test_explain_has_a_text_for_every_id(cluster):
    ids = cluster.torch_env("explain").stdout.split()
    assert {"library.missing", "profile.unknown"} <= set(ids)
    checks = json.loads(cluster.torch_env("explain", "--json").stdout)["checks"]
    assert [check["id"] for check in checks if len(check["text"]) > 40] == ids
    assert cluster.torch_env("explain", "Profile.Unknown").stdout.startswith("profile.unknown\n\nThe name")


@pytest.mark.parametrize("arguments, complaint", [
    ((), "Usage"),
    (("chekc",), "did you mean check?"),
    (("check",), "needs a command"),
    (("check", "--frobnicate", "true"), "--frobnicate"),
    (("check", "--config", "missing.lua", "true"), "there is no file 'missing.lua'"),
    (("check", "--sysroot", "/etc/passwd", "true"), "there is no folder '/etc/passwd'"),
    (("run", "true"), "needs a profile"),
    (("resolve",), "needs one profile"),
    (("explain", "library.mising"), "library.missing"),
])
def test_wrong_usage(cluster, arguments, complaint):
    job = cluster.torch_env(*arguments)
    assert (job.code, job.stdout) == (64, "") and complaint in job.stderr, job


@pytest.mark.parametrize("spoil", ["old libraries first", "broken preload", "nothing at all"])
def test_it_runs_under_the_environments_it_diagnoses(cluster, spoil):
    for name in ("libstdc++.so.6", "libgcc_s.so.1", "libhwloc.so.15", "liblua5.4.so.0", "libudev.so.1"):
        cluster.write(f"lib/{name}", "not a library")
    command = {"old libraries first": ("env", f"LD_LIBRARY_PATH={cluster.work}/lib"),
               "broken preload": ("env", f"LD_PRELOAD={cluster.work}/lib/libstdc++.so.6"),
               "nothing at all": ("env", "-i")}[spoil]
    job = cluster.run(*command, paths.TORCH_ENV, "resolve", "cu121")
    assert job.code == 0 and "cuda/12.1.1" in job.stdout.split(), job


def test_the_installation_works_wherever_it_is_moved(cluster):
    moved = cluster.work / "my apps/tôrch"
    shutil.copytree(paths.PREFIX, moved, symlinks=True)
    own = paths.SITE_LUA.read_text().replace("{", '{ profiles = { moved = { cuda = "12.1" } },', 1)
    cluster.write("my apps/tôrch/etc/torch-env/site.lua", own)
    assert cluster.run(moved / "bin/torch-env", "resolve", "moved").stdout.split() == STANDARD

    moved = moved.rename(cluster.work / "elsewhere")
    (paths.SLURM_ETC / "plugstack.conf").write_text(f"required {moved}/lib/slurm/torch_env.so\n")
    job = cluster.srun("--torch-env=moved", "--gres=gpu:1", *PRINT_ENVIRONMENT)
    assert loaded(environment_of(job)) == STANDARD
