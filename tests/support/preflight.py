"""A real CPU PyTorch for --torch-preflight, and faults for one of its ranks."""

from pathlib import Path
from typing import Any

from .cluster import Cluster
from .environments import activated
from .libraries import shared_library
from .user import Job

# The preflight's worker is forked from Python, so a fault here stands for one of its driver or device.
FAULTS = r"""
#define _GNU_SOURCE
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>
void* __dso_handle;
static void dies(void) { raise(SIGSEGV); }
static void hangs(void) { for (;;) pause(); }
/* Each reading of the clock takes 30 ms, until well after the kernel has been timed. */
static int slow_readings;
static void slow(void) { slow_readings = 60; }
int clock_gettime(clockid_t clock, struct timespec* now) {
    if (clock == CLOCK_MONOTONIC && slow_readings > 0) { --slow_readings; usleep(30000); }
    return syscall(SYS_clock_gettime, clock, now);
}
static void wrong_interface(void) { setenv("GLOO_SOCKET_IFNAME", "ib7", 1); }
__attribute__((constructor)) static void begin(void) {
    const char* rank = getenv("SLURM_PROCID");
    if (rank && strcmp(rank, getenv("FAULTY_RANK")) == 0 &&
        strcmp(program_invocation_short_name, "python") == 0) {
        FAULT;
    }
}
"""
IN_WORKER = "pthread_atfork(NULL, NULL, {})"
DIES, HANGS, SLOW = (IN_WORKER.format(name) for name in ("dies", "hangs", "slow"))
WRONG_INTERFACE = "wrong_interface()"
PROGRAM = ("python", "-c", "print('ran')")


def set_up(cluster: Cluster, environment: Path) -> None:
    cluster.env.update(activated(environment))


def faulty(cluster: Cluster, fault: str, rank: int = 1) -> dict[str, Any]:
    """The variables that give one rank's Python this fault, a statement of C."""
    library = shared_library(cluster.work / "fault", "libfault.so", FAULTS.replace("FAULT;", f"{fault};"),
                             flags=["-lc"])
    return {"LD_PRELOAD": library, "FAULTY_RANK": str(rank)}


def step(cluster: Cluster, *options: str, **more: Any) -> Job:
    return cluster.srun("--torch-env=cpu", "--torch-preflight", "-N2", *options, *PROGRAM, timeout=300,
                        **more)
