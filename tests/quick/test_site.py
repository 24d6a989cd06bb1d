"""site.lua: its limits, its severities, and what `data` adds to the tables of facts."""

import pytest

from support import paths
from support.files import write
from support.hardware import Machine, NvidiaDriver, NvidiaGpu
from support.jobs import PYTHON
from support.manual import check, installed, printed, venv
from support.nodes import Node
from support.wheels import wheel

RULE = ('data = { packages = { rules = { { id = "local.old-thing", imports = "thing", %s, '
        'summary = "thing is too old", install = { "thing>=2" } } } } }')


def test_data_replaces_a_driver_floor(host):
    node = Node(host, Machine())
    host.site('profiles = { nvidia = { cuda = "12.1", modules = {} } }, '
              'data = { nvidia = { oldest_driver = { ["12"] = "600" }, '
              'own_driver = { ["12.1"] = "600" } } }')
    assert "driver.too-old" in node.check("nvidia").findings


def test_data_pairs_companions(host):
    for name, version in (("torch", "2.3.0+cpu"), ("torchvision", "0.99.0+cpu")):
        wheel(host.work / "house", name, version)
    host.site('data = { companions = { torchvision = { exceptions = { ["2.3.0"] = "0.99.0" } } } }')
    assert len(printed(host.torch_env("wheels", "--json", "--env=cpu", "house"))["picked"]) == 2


@pytest.mark.parametrize("data", ["toolkits = { cuda = 5 }",
                                  'module_names = { stems = { cuda = "gpu-runtime" } }'])
def test_a_mistake_in_data_is_an_error_with_its_line(host, modules, data):
    modules.standard()
    host.site(f"data = {{ {data} }}")
    job = host.torch_env("list")
    assert job.code == 70 and "site.lua:2" in job.stderr, job


@pytest.mark.parametrize("fields, lifted_by", [
    ('installed = { "thing<2" }, unless_set = { "KNOWN" }', {"KNOWN": "1"}),
    ('without_extensions = true, stack = "cpu", unless_set = { "KNOWN" }', {"KNOWN": "1"})])
def test_a_site_adds_a_rule_about_a_package(host, fields, lifted_by):
    python, site = venv(host)
    installed(site, "thing", "1.0")
    host.site(RULE % fields)
    command = ("--env=cpu", python, "-c", "import thing")
    assert "warning local.old-thing" in check(host, *command).said
    assert "local.old-thing" not in check(host, *command, env=lifted_by).said


def test_a_sites_check_finds_a_package_by_its_lower_case_name(host):
    python, site = venv(host)
    installed(site, "Flash_Attn", "2.5")
    host.site('checks = { show = function(job) return job.python.packages["flash-attn"] end }')
    assert "warning local.show" in check(host, python, "-c", "pass").said


@pytest.mark.parametrize("text", [
    "return {}" + " " * (4 << 20),
    "local t = {} while true do t[#t + 1] = ('x'):rep(1 << 20) .. #t end",
], ids=["size", "memory"])
def test_past_a_limit_of_site_lua_the_message_names_it(host, text):
    write(host.site_lua, text)
    job = host.torch_env("list")
    assert job.code == 70 and str(host.site_lua) in job.stderr, job


def test_a_gpu_that_the_tables_lack_can_be_added(host):
    gpu = NvidiaGpu(minor=0, address="0000:17:00.0", package=0, device=0x3F00)
    node = Node(host, [NvidiaDriver(), gpu])
    host.site('data = { nvidia = { '
              'chips = { { first = 0x3f00, last = 0x3f00, capability = "13.0" } } } }')
    assert node.json("node")["accelerators"][0]["architecture"] == "sm_130"


def test_the_manuals_example_is_a_sound_site_lua(host):
    write(host.site_lua, (paths.CHECKOUT / "docs/reference/configuration.md").read_text().split("```")[1][4:])
    assert "cuda/12.2.0" in host.torch_env("list", "--partition=h100").stdout


def test_an_interpreter_that_floods_its_output_still_answers(host):
    python, site = venv(host)
    # Of the start-up files, only an installer's is run.
    write(site / "distutils-precedence.pth",
          "import os; os.write(1, b'#' * 20000000); open('flooded', 'w')\n")
    found = check(host, python, "-c", "import absent_package")
    assert (host.work / "flooded").exists() and found.serious == {"script.import"}, found.job


def test_severities_by_id_and_by_group(host):
    def said(severity):
        host.site(f"severity = {{ {severity} }}")
        return host.torch_env("check", "--", PYTHON, "-c", "import absent_package")

    assert said("").code == 78
    lowered = said('script = "warning"')
    assert lowered.code == 0 and "warning[script.import]" in lowered.stderr, lowered
    assert said('script = "warning", ["Script.Import"] = "ERROR"').code == 78
    off = said('["script.import"] = "off"')
    assert off.code == 0 and "script.import" not in off.stderr, off
    wrong = said('script = "fatal"')
    assert wrong.code == 70 and "site.lua:2" in wrong.stderr, wrong


def test_what_a_refusal_by_a_sites_rule_offers_works(host):
    python, site = venv(host)
    installed(site, "thing", "1.0", "import os\nif 'FINE' not in os.environ: raise OSError('bad thing')\n")
    host.site(RULE % 'symptoms = { "bad thing" }')
    job = host.torch_env("run", "--env=cpu", python, "-c", "import thing")
    assert job.code == 78 and "--skip=local.old-thing" in job.stderr, job
    skipped = host.torch_env("run", "--env=cpu", "--skip=local.old-thing", python, "-c", "import thing")
    assert (skipped.code, host.torch_env("explain", "local.old-thing").code) == (1, 0), skipped
