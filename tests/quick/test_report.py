"""`torch-env report`, and `check --node` on what it wrote."""

import json

from support import rivals
from support.hardware import Machine, NvidiaDriver, two_gpus
from support.manual import check, venv


def test_a_report_has_the_verdict_and_no_secret(host):
    python, packages = venv(host)
    (packages / "hub.py").write_text("import os\nraise ImportError('bad token ' + os.environ['HF_TOKEN'])\n")
    (packages / "hub-1.0.dist-info").mkdir()
    (packages / "hub-1.0.dist-info/RECORD").write_text("hub.py,,\n")
    host.write("train.py", "import hub\nKEY = 'in-the-code'\n")
    words = ("report", python, "train.py", "--key", "in-an-argument")
    secrets = {"HF_TOKEN": "hf_in_a_variable", "ODD_NAME": "in-another"}
    assert host.torch_env(*words, env=secrets).code == 0
    file = host.work / "torch-env-report.json"
    text = file.read_text()
    assert not [secret for secret in (*secrets.values(), "in-the-code", "in-an-argument") if secret in text]
    report = json.loads(text)
    assert report["pythons"][str(python)]["packages"]["hub"] == "1.0" and "bad token $HF_TOKEN" in text
    assert report["variables"]["PATH"] == host.env["PATH"] and report["variables"]["HF_TOKEN"] is None
    again = host.torch_env(*words)
    assert again.code == 64 and file.read_text() == text, again


def test_a_secret_of_a_job_script_stays_out_of_a_sites_finding(host):
    host.site('checks = { loud = function(job) return "has " .. job.env.MY_PASSWORD end }')
    host.write("job.sh", "#!/bin/bash\nexport MY_PASSWORD=in-the-script\npython3 -c pass\n")
    assert host.torch_env("report", "./job.sh").code == 0
    assert "has $MY_PASSWORD" in (host.work / "torch-env-report.json").read_text()
    assert host.torch_env("report", "--output=other", "KEY=in-a-word", "python3").code == 0
    assert "in-a-word" not in (host.work / "other").read_text()


def test_check_replays_the_reports_node(host, modules):
    folder = rivals.torch_for(host, "wheel", "12.4.1", self_contained=True)
    for driver in ("470.57.02", "550.54.15"):
        Machine([NvidiaDriver(driver), *two_gpus()]).write(host.work / driver)
        host.site(f'sysroot = "{host.work}/{driver}/sysroot", topology = "{host.work}/{driver}/topology.xml"')
        assert host.torch_env("report", "--output", f"{driver}.json").code == 0
    host.site("")
    for driver, is_old in (("470.57.02", True), ("550.54.15", False)):
        verdict = check(host, "--env=auto", f"--node={driver}.json", folder / "python", "train.py")
        assert ("driver.too-old" in verdict.said) == is_old, verdict
    wrong = host.torch_env("check", "--node=train.py", "true")
    assert wrong.code == 64 and "does not describe a node" in wrong.stderr, wrong
