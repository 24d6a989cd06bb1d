"""torch-env as people run it: its usage, its output and its completion."""

import json
import re

import pytest

from support import paths
from support.files import write
from support.jobs import PYTHON
from support.manual import CPU, check, printed
from support.nodes import PROFILES


@pytest.mark.parametrize("options, code, verdict", [((), 78, "fail"), (("--mode=warn",), 0, "warn"),
                                                    (("--skip", "script"), 0, "pass")])
def test_check_as_json(host, options, code, verdict):
    job = host.torch_env("check", "--json", *options, PYTHON, "absent.py")
    document = json.loads(job.stdout)
    assert (job.code, document["schema"], document["verdict"]) == (code, 1, verdict)
    problems = [finding for finding in document["findings"] if finding["severity"] != "note"]
    assert [finding["id"] for finding in problems] == ([] if verdict == "pass" else ["script.missing"])
    for finding in problems:
        assert finding["summary"] and finding["evidence"] and isinstance(finding["fixes"], list)
    assert ("script" in [gap["what"] for gap in document["not_checked"]]) == (verdict == "pass")


def test_list_shows_the_sites_profiles_and_those_its_modules_imply(host, modules):
    modules.standard()
    modules.cuda("11.8.0")
    modules.add("rocm/6.2.2")
    host.site('profiles = { lab = { cuda = "12.1", modules = { "cuda/12.1.1" } } }')
    listed = json.loads(host.torch_env("list", "--json").stdout)["profiles"]
    assert [profile["name"] for profile in listed] == ["lab", "cu118", "cu121", "rocm6.2", "cpu"]
    assert listed[0] == {"name": "lab", "platform": "cuda", "release": "12.1", "modules": ["cuda/12.1.1"]}
    assert re.search(r"^cu121 +cuda 12\.1 +cuda/12\.1\.1", host.torch_env("list").stdout, re.MULTILINE)


def test_explain_has_a_text_for_every_id(host):
    ids = host.torch_env("explain").stdout.split()
    assert {"library.missing", "profile.unknown"} <= set(ids)
    checks = json.loads(host.torch_env("explain", "--json").stdout)["checks"]
    assert [check["id"] for check in checks if len(check["text"]) > 40] == ids
    assert host.torch_env("explain", "Profile.Unknown").stdout.startswith("profile.unknown\n\nThe name")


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
def test_wrong_usage(host, arguments, complaint):
    job = host.torch_env(*arguments)
    assert (job.code, job.stdout) == (64, "") and complaint in job.stderr, job


@pytest.mark.parametrize("spoil", ["old libraries first", "broken preload", "nothing at all"])
def test_it_runs_under_the_environments_it_diagnoses(host, modules, spoil):
    modules.standard()
    host.site(f'modulepath = {{ "{modules.modulepath}" }}')
    for name in ("libstdc++.so.6", "libgcc_s.so.1", "libhwloc.so.15", "liblua5.4.so.0", "libudev.so.1"):
        host.write(f"lib/{name}", "not a library")
    command = {"old libraries first": ("env", f"LD_LIBRARY_PATH={host.work}/lib"),
               "broken preload": ("env", f"LD_PRELOAD={host.work}/lib/libstdc++.so.6"),
               "nothing at all": ("env", "-i", f"TORCH_ENV_SITE_ROOT={host.apps}")}[spoil]
    job = host.run(*command, host.program, "resolve", "--config", host.site_lua, "cu121")
    assert job.code == 0 and "cuda/12.1.1" in job.stdout.split(), job


@pytest.mark.parametrize("words", ["list --json", "explain", "--version", "run --env cpu --json touch ran"])
def test_a_full_disk_is_our_failure(host, words):
    job = host.run("sh", "-c", f"torch-env {words} >/dev/full")
    assert job.code == 70 and "cannot write to standard output: No space left on device" in job.stderr, job
    assert not (host.work / "ran").exists()


def test_json_has_no_bytes_that_are_not_utf8(host):
    job = host.shell(f"torch-env check --json -- {PYTHON} $'\\xff.py'")
    assert "\ufffd.py" in json.loads(job.stdout)["findings"][0]["summary"]


@pytest.mark.parametrize("command", ["list", "resolve cpu", "explain library", "node", "node --check",
                                     "doctor", "check --env=typo true", "resolve typo"])
def test_json_goes_to_standard_output(host, command):
    words = command.split()
    job = host.torch_env(words[0], "--json", *words[1:], env={"SLURMD_NODENAME": "node1"})
    assert isinstance(json.loads(job.stdout), dict), job


@pytest.mark.parametrize("command", [("list",), ("resolve", "cpu"), ("run", "--env=cpu", "true"),
                                     ("check", "--env=cpu", "true")])
def test_config_names_another_site_lua(host, command):
    other = host.write("other.lua", "return { typo = 1 }")
    job = host.torch_env(command[0], "--config", other, *command[1:])
    assert job.code == 70 and "other.lua:1" in job.stderr, job


def test_a_topology_alone_leaves_drivers_and_permissions_unchecked(host):
    write(host.site_lua, f"return {{ {PROFILES} }}")
    found = check(host, "--env=nvidia", "--skip=library", "--topology", host.topology, "true")
    assert found.said == "" and "driver" in found.not_checked


def test_check_uses_the_settings_of_the_scripts_partition(host, modules):
    modules.add("plain/1")
    modules.add("special/1")
    host.site('profiles = { cpu = { modules = { "plain/1" }, '
              'partitions = { second = { modules = { "special/1" } } } } }')
    script = host.write("j.sh", f"#!/bin/bash\n#SBATCH {CPU} -p second\n{PYTHON} -c pass\n")
    assert printed(host.torch_env("check", "--json", script))["modules"] == ["special/1"]


def test_version(host):
    declared = re.search(r"VERSION (\d+\.\d+\.\d+)", (paths.CHECKOUT / "CMakeLists.txt").read_text())[1]
    assert host.torch_env("--version").stdout.startswith(f"torch-env {declared}")


@pytest.mark.parametrize("words, expected", [
    (["re"], ["resolve", "report"]),
    (["check", "--st"], ["--static"]),
    (["check", "--env", "cu"], ["cu121"]),
    (["run", "--env", "=", "cu"], ["cu121"]),
    (["run", "--mode", "="], ["enforce", "warn", "off"]),
    (["explain", "profile.unk"], ["profile.unknown"]),
    (["check", "--skip", "library.mis"], ["library.missing"]),
    (["run", "--bind", ""], ["auto", "off"]),
    (["resolve", "cu"], ["cu121"]),
    (["node", "--col"], ["--collect"]),
    (["wheels", "--m"], ["--machine"]),
    (["run", "--", "python", "--e"], []),
])
def test_completion(host, modules, words, expected):
    modules.cuda("12.1.1")
    script = (f'. {host.program.parents[1]}/share/torch-env/etc/completion.bash\n'
              'COMP_WORDS=(torch-env "$@") COMP_CWORD=$#\n'
              '_torch_env torch-env; echo "${COMPREPLY[@]}"')
    assert host.run("bash", "-c", script, "bash", *words).stdout.split() == expected
