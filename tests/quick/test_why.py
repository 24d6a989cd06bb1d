"""`torch-env why`, from an output file alone."""

import json

import pytest

from support.manual import installed, venv

CANCELLED = "slurmstepd: error: *** JOB 7 ON gpu01 CANCELLED AT 2026-01-01T00:00:00 DUE TO {} ***\n"
WORKER = ("[rank1]: Traceback (most recent call last):\r\n[rank1]: KeyError: 'loss'\r\n"
          "torch.distributed.elastic.multiprocessing.errors.ChildFailedError: \n")


def why(host, text):
    host.write("train.log", text)
    return json.loads(host.torch_env("why", "--json", "train.log").stdout)


@pytest.mark.parametrize("text, cause, says", [
    (CANCELLED.format("TIME LIMIT"), "time", "--time"),
    (CANCELLED.format("NODE FAILURE"), "node", "submit it again"),
    ("slurmstepd: error: Detected 1 oom_kill event in StepId=7.batch.\n", "memory", "--mem"),
    (" 10%|#\r0: torch.OutOfMemoryError: CUDA out of memory.\n", "memory", "CUDA out of memory"),
    (WORKER, "program", "KeyError: 'loss'"),
    ("x.py:1: UserWarning: libjpeg.so.9: cannot open shared object file\nValueError: \x1b[2J\n", "program",
     "Value"),
    ("job.sh: line 3: conda: command not found\n", "environment", "conda: command not found"),
    ("error[device.lost]: gone\ntorch-env: this job was moved off gpu01\nKeyError: 1\n", "program",
     "KeyError"),
    ("OSError: libcudart.so.12: cannot open shared object file\n\nDuring handling of the above exception, "
     "another exception occurred:\n\nValueError: libcublas is absent\n", "environment", "libcudart.so.12"),
    ("OSError: libx.so: cannot open shared object file\nTraceback\nValueError: later\n", "program", "later"),
    ("", "unknown", "shows no error"),
])
def test_the_cause(host, text, cause, says):
    told = why(host, text)
    assert told["cause"] == cause and says in told["summary"], told


def test_the_traceback_leads_to_the_script(host):
    python, packages = venv(host)
    (packages / "helper.py").write_text("def run():\n    pass\n")
    host.write("train.py", "import helper\nimport absent\n")
    host.env["PATH"] = f"{python.parent}:{host.env['PATH']}"
    died = host.shell("python train.py").stderr
    assert [finding["id"] for finding in why(host, died)["findings"]] == ["script.import"]
    host.write("train.py", "import torch\nimport absent\n")
    assert "python.no-torch" not in [finding["id"] for finding in why(host, died)["findings"]]
    host.write("train.py", "import absent\n")
    (packages / "absent.py").write_text("")
    assert "no check finds that fault here now" in why(host, died)["summary"]


def test_a_log_starts_nothing_that_it_names(host):
    ran = host.work / "ran"
    python, packages = venv(host, "theirs")
    (packages / "distutils-precedence.pth").write_text(f"import os; os.mkdir('{ran}')\n")
    installed(packages, "thing", "1.0", f"import os\nos.mkdir('{ran}')\n")
    host.write("train.py", f"import sys\nsys.path.insert(0, '{packages}')\nimport thing\nimport absent\n")
    died = ('Traceback (most recent call last):\n  File "train.py", line 4, in <module>\n{}'
            "ModuleNotFoundError: No module named 'absent'\n")
    told = why(host, died.format(f'  File "{packages}/thing/__init__.py", line 1, in <module>\n'))
    assert told["cause"] == "environment" and str(python.parents[1]) in told["caveats"][-1], told
    assert [finding["id"] for finding in why(host, died.format(""))["findings"]] == ["script.import"]
    assert not ran.exists()


@pytest.mark.parametrize("text", [
    "ValueError: bad token in-a-variable",
    "error[package.import]: an import fails\n  error says in-a-variable",
    "ImportError: " + "x" * 364 + " https://me:in-a-url-of-some-length@example.org",
    "CalledProcessError: Command '['python', 'a.py', '--hub_token', 'in-a-command']' failed",
    "HTTPError: 403 for url: https://example.org/model?X-Amz-Signature=in-a-query&page=2",
    "ValueError: {'Authorization': 'Bearer in-a-header-of-a-request', 'api_key': 'in-a-dict-1'}",
    "ValueError: password='a phrase in-a-quote', db_pass=in-a-pass, postgres://u:p@x/in-a-url@db/x",
    "ValueError: 'hf_in-a-TokenOfTheUsualShape' is invalid",
])
def test_no_secret_is_passed_on(host, text):
    host.env["HF_TOKEN"] = "in-a-variable"
    host.write("train.log", text + "\n")
    for form in ((), ("--json",)):
        told = host.torch_env("why", *form, "train.log").stdout
        assert "in-a-" not in told and text[6:10] in told, told


def test_names_are_not_taken_for_secrets(host):
    error = ("KeyError: 'encoder.layer.0', missing key: attention_mask, of hf_hub_download_to_local_dir, "
             "AutoModelForSequenceClassification and _ZN3c104impl3cow11cow_deleterEPv")
    assert why(host, error)["summary"].endswith(error)


def test_only_the_end_of_a_huge_file_is_read(host):
    with host.write("huge.log", "").open("ab") as log:
        log.truncate(64 << 30)
        log.write(b"\nValueError: \x1b[2J\n")
    assert host.torch_env("why", "huge.log").stdout.endswith("own error: ValueError: \\x1b[2J\n")
    wrong = host.torch_env("why", "absent.log")
    assert wrong.code == 64 and "neither a job's number nor a file" in wrong.stderr, wrong
