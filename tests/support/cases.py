"""A check's test: a job that raises it, and the same job without the fault.

    test_torch = cases(judge, Case("error torch.cpu-only", {"cuda": None}))

`judge(host, **settings)` sets a job up, by default a healthy one, and gives the verdict. It is called with a
case's `given` settings, and again with its `fault` on top, so that the two jobs differ in nothing else.
"""

import inspect
import json
from dataclasses import dataclass, field
from typing import Any, Callable, Mapping

import pytest

from .nodes import Verdict


@dataclass
class Case:
    """`said` is a severity and an id. The finding must hold `shows`, and its first fix `fix`."""

    said: str
    fault: Mapping[str, Any]
    given: Mapping[str, Any] = field(default_factory=dict)
    shows: str = ""
    fix: str = ""

    @property
    def id(self) -> str:
        return self.said.split()[1]

    def assert_raised(self, found: Verdict) -> None:
        assert self.said in found.said.split(", "), str(found.job)
        assert found.serious <= {self.id}, str(found.job)
        finding = found.findings[self.id]
        assert self.shows in json.dumps(finding), str(found.job)
        assert not self.fix or self.fix in finding["fixes"][0]["command"], str(found.job)

    def assert_silent(self, found: Verdict) -> None:
        assert self.id not in found.findings and found.verdict == "pass", str(found.job)
        group = self.id.split(".")[0]
        # With no Python to judge, there is neither a script nor a package.
        needed = {"python"} if group in ("script", "package", "torch", "library") else set()
        assert not {self.id, group, "submission", "everything", *needed} & found.gaps, str(found.job)


def cases(judge: Callable[..., Verdict], *table: Case) -> Callable[..., None]:
    """The test of a table. The arguments of `judge` that have no default are fixtures."""
    fixtures = [name for name, argument in inspect.signature(judge).parameters.items()
                if argument.default is argument.empty and argument.kind is not argument.VAR_KEYWORD]
    # Cases with the same healthy twin share one run of it.
    twins: dict[str, list[Case]] = {}
    for case in table:
        twins.setdefault(repr(case.given), []).append(case)
    runs = [pytest.param([case], True, id=case.id) for case in table]
    runs += [pytest.param(same, False, id="without-" + "-or-".join(sorted({case.id for case in same})))
             for same in twins.values()]

    @pytest.mark.parametrize("same, is_faulty", runs)
    def test(request: pytest.FixtureRequest, same: list[Case], is_faulty: bool) -> None:
        settings = {**same[0].given, **(same[0].fault if is_faulty else {})}
        found = judge(*map(request.getfixturevalue, fixtures), **settings)
        for case in same:
            if is_faulty:
                case.assert_raised(found)
            else:
                case.assert_silent(found)

    setattr(test, "ids", {case.id for case in table})
    return test
