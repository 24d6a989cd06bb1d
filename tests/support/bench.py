"""Measures rivals side by side, so that their ratio holds on a busy or a slow machine."""

import os
import statistics
import subprocess
import threading
import time
from pathlib import Path
from typing import Any, Callable, Mapping

from .cluster import TIME_LIMIT

ROUNDS = int(os.environ.get("TORCH_ENV_BENCH_ROUNDS") or 21)

Action = Callable[[], object]


def command(*argv: str | Path, **popen: Any) -> Action:
    """An action that runs a command, which must succeed. `popen` may be `cluster.as_user()`."""
    def run() -> None:
        _run(*argv, **popen)
    return run


def medians(actions: Mapping[str, Action], rounds: int = ROUNDS,
            before_each: Action = lambda: None) -> dict[str, float]:
    """Median seconds of each action. They take turns, in a rotating order, after one run to warm caches."""
    times: dict[str, list[float]] = {name: [] for name in actions}
    order = list(actions)
    for action in actions.values():
        action()
    for _ in range(rounds):
        for name in order:
            before_each()
            start = time.perf_counter()
            actions[name]()
            times[name].append(time.perf_counter() - start)
        order.append(order.pop(0))

    print(f"\nmedian (least to most) of {rounds} interleaved runs")
    for name, taken in times.items():
        spread = f"{min(taken) * 1e3:.1f} to {max(taken) * 1e3:.1f}"
        print(f"  {statistics.median(taken) * 1e3:8.1f} ms  {name} ({spread})")
    return {name: statistics.median(taken) for name, taken in times.items()}


def peak_megabytes(*argv: str | Path, **popen: Any) -> float:
    """The resident memory of the largest process. GNU time starts it: a child of ours would count ours."""
    return int(_run("/usr/bin/time", "--format=\n%M", *argv, **popen).stderr.split()[-1]) / 1024


def at_most(what: str, value: float, target: float) -> bool:
    """Prints a figure beside its target. Assert on the results once all are printed."""
    return _judged(what, value, f"at most {target:g}", value <= target)


def at_least(what: str, value: float, target: float) -> bool:
    return _judged(what, value, f"at least {target:g}", value >= target)


def _judged(what: str, value: float, target: str, met: bool) -> bool:
    print(f"  {value:8.2f}  {what} (target: {target}){'' if met else '  MISSED'}")
    return met


def _run(*argv: str | Path, **popen: Any) -> subprocess.CompletedProcess[str]:
    # With a timeout, subprocess polls for the exit with sleeps that would be part of the measurement.
    with subprocess.Popen(argv, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                          text=True, errors="replace", **popen) as process:
        watchdog = threading.Timer(TIME_LIMIT, process.kill)
        watchdog.start()
        stdout, stderr = process.communicate()
        watchdog.cancel()
    assert process.returncode == 0, f"{argv} ended with {process.returncode}:\n{stdout}{stderr}"
    return subprocess.CompletedProcess(argv, 0, stdout, stderr)
