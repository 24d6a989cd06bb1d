"""What a site can tune and watch while it rolls torch-env out, and `torch-env doctor`."""

import json
import shutil
import socket
import struct
from pathlib import Path

import pytest

from support import facts, paths
from support.files import write
from support.hardware import Machine, NvidiaDriver, two_gpus
from support.jobs import PYTHON
from support.submission import system_log

JOB = ("--torch-env=cpu", PYTHON, "-c")
CHECKS = """checks = {
  no_home = function(job)
    if job.python and job.env.DATA == "home" then
      return { summary = "Python " .. job.python.version .. " reads from home", fix = "export DATA=scratch",
               refuse = true }
    end
  end,
  hint = function(job) return job.env.DATA == "odd" and "the data folder is odd" end,
  faulty = function(job) return job.env.DATA == "trip" and job.nothing.at_all end,
},"""


@pytest.fixture
def log(cluster):
    with system_log() as entries:
        yield entries


def test_a_warning_can_be_made_a_refusal(cluster):
    cluster.site(CHECKS + 'severity = { ["local.hint"] = "error" }')
    cluster.assert_refused(cluster.srun(*JOB, "pass", env={"DATA": "odd"}), "local.hint")
    assert cluster.srun("--torch-check=warn", *JOB, "pass", env={"DATA": "odd"}).code == 0


def test_the_sites_own_checks_and_its_help_desk(cluster):
    cluster.site(CHECKS + 'help_desk = "Ask hpc@example.org"')
    refused = cluster.srun(*JOB, "pass", env={"DATA": "home"})
    cluster.assert_refused(refused, "error[local.no_home]: Python 3.")
    assert "export DATA=scratch" in refused.stderr, refused
    assert refused.stderr.count("Ask hpc@example.org") == 1, refused
    assert cluster.srun("--torch-skip=local.no_home", *JOB, "pass", env={"DATA": "home"}).code == 0
    assert "administrators" in cluster.torch_env("explain", "local.no_home").stdout

    warned = cluster.srun(*JOB, "pass", env={"DATA": "odd"})
    assert warned.code == 0 and "warning[local.hint]" in warned.stderr and "Ask" not in warned.stderr, warned
    tripped = cluster.srun(*JOB, "pass", env={"DATA": "trip"})
    assert tripped.code == 0 and "not checked: local.faulty" in tripped.stderr, tripped
    assert "site.lua:10" in tripped.stderr, tripped

    facts.collect(cluster, CHECKS + 'help_desk = "Ask hpc@example.org"')
    early = cluster.srun(*JOB, "pass", env={"DATA": "home"})
    cluster.assert_not_submitted(early, "error[local.no_home]")
    assert early.stderr.endswith("Ask hpc@example.org\n"), early


def test_warn_mode_logs_what_would_be_refused(cluster, log):
    cluster.site('mode = "warn"')
    job = cluster.srun("-N2", "-n4", *JOB, "import absent_package")
    submission, step = log()
    assert (submission["stage"], submission["job"], submission["would_refuse"]) == ("submission", None, False)
    assert step == {"schema": 1, "stage": "step", "uid": paths.UID, "job": str(job.id), "node": "node1",
                    "partition": "gpu", "profile": "cpu", "mode": "warn", "verdict": "warn",
                    "would_refuse": True, "errors": ["script.import"], "warnings": [], "notes": [],
                    "array": None, "step": "0", "submission": submission["submission"], "test_only": False,
                    "by_default": False, "modules": [],
                    **{key: step[key] for key in ("not_checked", "time", "milliseconds")}}
    assert submission["submission"] and step["milliseconds"] > 0


def test_what_is_logged_and_what_is_not(cluster, log):
    cluster.srun("true")
    cluster.torch_env("check", "--", PYTHON, "-c", "pass")
    assert log() == []
    cluster.sbatch("true", "--torch-env=cpu")
    assert [(entry["stage"], entry["verdict"]) for entry in log()] == [("submission", "pass"),
                                                                       ("batch", "pass")]
    cluster.srun('--torch-env=x"\n{}', "true")
    assert [(entry["profile"], entry["errors"]) for entry in log()] == [('x"\n{}', ["profile.unknown"])]
    cluster.site("syslog = false")
    cluster.srun(*JOB, "pass")
    assert log() == []


def test_a_logger_that_has_stopped_reading_holds_no_job_up(cluster, log):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK) as filler:
        with pytest.raises(BlockingIOError):
            for _ in range(10_000):
                filler.sendto(b"x", "/dev/log")
        job = cluster.srun(*JOB, "print('ran')")
    assert (job.code, job.stdout, job.stderr) == (0, "ran\n", ""), job


def doctor():
    done = facts.as_root("doctor", "--json")
    document = json.loads(done.stdout)
    return done.returncode, {row["test"]: row for row in document["installation"]}, document["profiles"]


def test_doctor_passes_a_sound_installation(cluster, modules):
    modules.standard()
    facts.collect(cluster)
    done = facts.as_root("doctor")
    assert done.returncode == 0, done
    assert "testing cu121 on node[1-2] in gpu" in done.stderr
    rows = [line.split() for line in done.stdout.splitlines()]
    for test in ("plugstack", "plugin", "site.lua", "ownership", "modules"):
        assert [test, "ok"] in [row[:2] for row in rows], done.stdout
    assert ["cu121", "gpu", "node[1-2]", "ok"] in [row[:4] for row in rows], done.stdout


def test_doctor_tries_every_profile_on_every_kind(cluster, modules):
    modules.standard()
    modules.gcc("9.5.0")
    cluster.hardware(Machine([NvidiaDriver("470.57.02"), *two_gpus()]), "node2")
    facts.collect(cluster, """profiles = {
        old = { cuda = "12.1", modules = { "gcc/9.5.0", "cuda/12.1.1" } },
        typo = { cuda = "12.1", modules = { "cuda/12.1.9" } }, ["rocm6.2"] = {} }""")
    code, _, profiles = doctor()
    found = {(row["profile"], row["nodes"]): (row["result"], row["detail"].split(":")[0]) for row in profiles}
    assert code == 78
    assert found["cu121", "node1"][0] == "ok"
    assert found["cu121", "node2"] == ("warning", "driver.too-old")
    assert found["old", "node1"][0] == "failed" and found["old", "node1"][1].startswith("library.")
    assert found["typo", "node1"] == ("failed", "module.load-failed")
    assert found["rocm6.2", "-"][0] == "not checked"


def plugin_of_another_release(cluster):
    """The plugin, with the release in it changed to 21.08."""
    header = Path("/usr/include/slurm/slurm_version.h").read_text()
    number = int(header.split("#define SLURM_VERSION_NUMBER")[1].split()[0], 16)
    content = paths.PLUGIN.read_bytes().replace(struct.pack("<I", number), struct.pack("<I", 0x150800))
    write(paths.SLURM_ETC / "plugstack.conf", f"optional {write(paths.APPS / 'torch_env.so', content)}\n")


FAULTS = {
    "no line": ("plugstack", "0 lines", lambda cluster: cluster.plugstack(None)),
    "a wrong argument": ("plugstack", "conf=", lambda cluster: cluster.plugstack("optional", "conf=/x")),
    "a deadline with a unit": ("plugstack", "30s", lambda c: c.plugstack("optional", "deadline=30s")),
    "a Prolog that is not there": ("health check", "/no/node-health",
                                   lambda cluster: cluster.slurm_conf("Prolog=/no/node-health")),
    "another release": ("plugin", "built for Slurm 21.08", plugin_of_another_release),
    "a user's site.lua": ("ownership", "site.lua belongs to",
                          lambda _: shutil.chown(paths.SITE_LUA, paths.UID)),
    "an open site.lua": ("ownership", "can be written", lambda _: paths.SITE_LUA.chmod(0o666)),
    "a mistake": ("site.lua", "site.lua:2", lambda cluster: cluster.site("mode = warn")),
    "an unknown id": ("site.lua", "library.mixed",
                      lambda c: c.site('severity = { ["library.mixd"] = "off" }')),
    "no Lmod": ("modules", "/no/lmod", lambda cluster: cluster.site('module_command = "/no/lmod"')),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_doctor_finds(cluster, fault):
    test, text, cause = FAULTS[fault]
    cause(cluster)
    code, tests, _ = doctor()
    assert (code, tests[test]["result"]) == (78, "failed") and text in tests[test]["detail"], tests
