"""What has been released still works: commands, exit codes, ids, JSON, site.lua and stored node facts."""

import json
import shlex
import shutil

import pytest

from support.files import write
from support.jobs import PRINT_ENVIRONMENT, environment_of
from support.manual import printed, venv
from support.released import DATA, RELEASED
from support.tiny_torch import tiny_torch
from support.wheels import wheel


@pytest.fixture
def run(host, modules):
    """Runs a command line, at a site that has what the lines name."""
    modules.standard()
    wheel(host.work / "house", "torch", "2.3.0+cpu", "cp310-cp310-linux_aarch64")
    host.write("broken.lua", "return {")
    host.site(f'node_facts = "{host.apps}/facts"')
    host.env["LOCAL_RANK"] = "0"
    hardware = f"--topology {host.topology} --sysroot {host.sysroot}"
    return lambda line: host.torch_env(*shlex.split(line.replace("HARDWARE", hardware)))


@pytest.mark.parametrize("line", RELEASED["commands"])
def test_a_command_line(run, line):
    job = run(line)
    assert job.code == RELEASED["commands"][line], job
    assert ("--no-such-option" in line) == ("--help" in job.stderr), "only that line is not understood"


def values_at(document, path):
    values = [document]
    for key in path.split("."):
        values = [value[key.removesuffix("[]")] for value in values]
        if key.endswith("[]"):
            values = [item for value in values for item in value]
    return values


@pytest.mark.parametrize("line", RELEASED["json"])
def test_the_keys_of_json(run, line):
    command, _, rest = line.partition(" ")
    document = json.loads(run(f"{command} --json {rest}").stdout)
    assert document.get("schema", 1) == 1
    for path, types in RELEASED["json"][line].items():
        found = {type(value).__name__ for value in values_at(document, path)}
        assert found and found <= set(types.split()), path


def test_every_id_is_still_explained_and_can_be_skipped(host):
    ids = RELEASED["ids"].split()
    assert set(ids) <= {check["id"] for check in printed(host.torch_env("explain", "--json"))["checks"]}
    job = host.torch_env("run", "--env=cpu", "--skip", ",".join(ids), "true")
    assert (job.code, job.stderr) == (0, ""), job


def test_every_key_of_site_lua(host):
    write(host.site_lua, RELEASED["site_lua"].replace("@", str(host.work)))
    listed = printed(host.torch_env("list", "--json", "--partition=h100"))["profiles"]
    assert {(profile["name"], profile["platform"]) for profile in listed} >= {
        ("everything", "cuda"), ("amd", "rocm"), ("npu", "cann"), ("plain", "cpu")}


@pytest.mark.parametrize("function", RELEASED["fields"])
def test_the_fields_that_a_sites_function_is_given(host, modules, function):
    modules.standard()
    python, site = venv(host)
    tiny_torch(site, "2.3.0+cu121", "12.1")
    types = ", ".join(f"type(job.{name})" for name in RELEASED["fields"][function])
    host.site(function.replace("FUNCTION", f'function(job) error(table.concat({{ {types} }}, " ")) end'))
    # A torch that needs no libstdc++ leaves `glibcxx` out.
    command = ["./unknown"] if function.startswith("choose") else [python, "-c", "import torch"]
    job = host.torch_env("check", "--env=cu121", "--skip=device,driver", "--", *command)
    assert " ".join(RELEASED["fields"][function].values()) in job.stderr, job


def test_a_job_is_told_its_profile_and_image(host):
    host.site('profiles = { box = { cpu = true, image = "/apps/torch.sif" } }')
    inside = environment_of(host.torch_env("run", "--env=box", "--mode=off", *PRINT_ENVIRONMENT))
    assert (inside["TORCH_ENV_PROFILE"], inside["TORCH_ENV_IMAGE"]) == ("box", "/apps/torch.sif")


def test_node_facts_of_format_1(host):
    """Sites keep such folders across upgrades. Never make this one anew: add another beside it."""
    folder = shutil.copytree(DATA / "node-facts-1", host.apps / "facts")
    write(host.site_lua, f'return {{ node_facts = "{folder}" }}')
    for tags in ("manylinux_2_36_x86_64", "manylinux_2_37_x86_64", "linux_aarch64"):
        wheel(host.work / "house", "torch", "2.3.0+cu121", f"cp310-cp310-{tags}")
    job = host.torch_env("wheels", "--json", "--env=cu121", "--python=3.10", "house")
    assert {file["reason"] for file in json.loads(job.stdout)["files"]} == {
        "needs NVIDIA driver 525, and the nodes have 470.57.02", "needs glibc 2.37, and the nodes have 2.36",
        "is for aarch64, not x86_64"}
