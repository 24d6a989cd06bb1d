"""Every check has a case, and a case fails when its check does not do its work."""

import json
import runpy

import pytest

from support import paths
from support.cases import Case
from support.nodes import Verdict
from support.user import Job


def test_every_id_has_a_case(host):
    tests = paths.CHECKOUT / "tests"
    files = [file for folder in ("quick", "cluster", "real") for file in (tests / folder).glob("test_*.py")
             if "= cases(" in file.read_text() and not file.stem.endswith("_full")]
    covered = {name for file in files for key, test in runpy.run_path(str(file)).items()
               if key.startswith("test_") for name in getattr(test, "ids", ())}
    listed = set(host.torch_env("explain").stdout.lower().split())
    assert listed == covered, "add a Case to the table of its group: see tests/support/cases.py"


def verdict(said=(), not_checked=()):
    findings = [dict(zip(("severity", "id"), one.split()), fixes=[{"command": "mend"}]) for one in said]
    return Verdict(Job(0, json.dumps({"verdict": "warn" if said else "pass", "findings": findings,
                                      "not_checked": [{"what": what} for what in not_checked]}), ""))


CASE = Case("warning a.b", {}, fix="mend")


@pytest.mark.parametrize("said", [[], ["note a.b"], ["warning a.c"], ["warning a.b", "warning a.c"]])
def test_a_fault_must_raise_its_id_and_no_other(said):
    CASE.assert_raised(verdict(["warning a.b", "note a.c"]))
    with pytest.raises(AssertionError):
        CASE.assert_raised(verdict(said))


@pytest.mark.parametrize("report", [{"said": ["note a.b"]}, {"said": ["warning c.d"]},
                                    *({"not_checked": [what]} for what in ("a.b", "a", "submission"))])
def test_a_twin_must_be_sound_and_checked(report):
    CASE.assert_silent(verdict(not_checked=["a.c"]))
    with pytest.raises(AssertionError):
        CASE.assert_silent(verdict(**report))
