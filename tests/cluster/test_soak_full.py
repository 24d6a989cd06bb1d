"""A thousand mixed jobs, four at a time, with faults injected.

The faults are set up once, and each job picks its own by profile or variable, so that healthy jobs run beside
them. TORCH_ENV_SOAK_JOBS changes the number.
"""

import os
import random
import signal
import subprocess
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field

from support import moves, paths, preflight
from support.cluster import admin, wait_until
from support.environments import activated
from support.faults import dead_file_system, helper_replaced, unusable_tmp
from support.files import write
from support.leftovers import files_of_the_user, own_tmp, processes_of_the_user
from support.runtimes import CRASH, HANG, Runtime

JOBS = int(os.environ.get("TORCH_ENV_SOAK_JOBS") or 1000)
DEADLINE = 30

SITE = """\
profiles = { looping = { cpu = true }, broken = { cpu = true }, dying = { cuda = "12.1" },
  hanging = { cpu = true, modules = { "hang" } }, missing = { cpu = true, modules = { "gone" } },
  slow = { cpu = true, modules = { "wait" } },
  hidden = { cuda = "12.1", modules = { "gcc/11.3.0", "cuda/12.1.1", "hide" } } },
choose = function(job)
  while job.profile == "looping" do end
  return job.profile == "broken" and error("a mistake") or nil
end,
master_addr = function(node) os.execute("kill -KILL $PPID") end"""

# The question on its standard input holds the job's environment.
HELPER = """\
question=$(cat)
case $question in
*SOAK=killed*) kill -KILL $$ ;;
*SOAK=rubbish*) exec head -c 9999 /dev/urandom ;;
*SOAK=missing*) exec /no/such/helper ;;
*SOAK=lost*SLURM_RESTART_COUNT* | *SLURM_RESTART_COUNT*SOAK=lost*) ;;
*SOAK=plain*) question=$(printf %s "$question" | sed s/site.lua/plain.lua/) ;;
*SOAK=lost*) trap : TERM; question=$(printf %s "$question" | sed s/site.lua/lost.lua/) ;;
esac
printf %s "$question" | $real "$@"
"""

SHOW = ("sh", "-c", 'perl -e1; echo "ran ${CUDA_HOME-bare}"')  # perl makes it a script that cannot be read
CLIENTS = ["srun"] * 3 + ["sbatch"] * 2
WITH_MODULES, BARE = "ran /apps/cuda/12.1.1", "ran bare"


@dataclass
class Kind:
    weight: int
    profile: str | None
    code: int
    says: str = ""
    prints: str = ""
    options: tuple = ()
    env: dict = field(default_factory=dict)
    command: tuple = SHOW
    only: str = ""  # srun or sbatch
    meets: str = ""  # while it runs: scancel, Ctrl-C, suspension or a move
    before: tuple = ()  # the client runs under this


def with_driver(name):
    """The files suggest that no GPU is visible, so the job's libcuda is asked."""
    return {"HIDE_ON": "node1 node2", "LD_LIBRARY_PATH": paths.APPS / name}


KINDS = {
    "no option": Kind(200, None, 0, prints=BARE, env={"SOAK": "killed"}),
    "healthy": Kind(250, "cu121", 0, "loaded", WITH_MODULES),
    "healthy, two nodes": Kind(40, "cu121", 0, "loaded", WITH_MODULES, ("-N2",)),
    "healthy, no HOME": Kind(50, "cu121", 0, "loaded", WITH_MODULES, env={"HOME": None}),
    "refused": Kind(120, "cu118", 78, "error[library.missing]"),
    "warned": Kind(60, "cu118", 0, "warning[library.missing]", BARE, ("--torch-check=warn",)),
    "helper killed": Kind(40, "cu121", 70, "could not be set up", env={"SOAK": "killed"}),
    "helper prints rubbish": Kind(40, "cu121", 70, "could not be set up", env={"SOAK": "rubbish"}),
    "helper missing": Kind(40, "cu121", 70, "could not be set up", env={"SOAK": "missing"}),
    "helper dies late": Kind(40, "dying", 0, "not checked", WITH_MODULES, ("--torch-dist",), only="srun"),
    "site.lua broken": Kind(40, "broken", 70, "site.lua:8: a mistake"),
    "site.lua loops": Kind(5, "looping", 70, "still running"),
    "module missing": Kind(30, "missing", 70, "error[module.load-failed]"),
    "Lmod hangs": Kind(5, "hanging", 70, "did not finish in time"),
    "interpreter hangs": Kind(5, "cpu", 0, "not checked", BARE, env={"PYTHONPATH": "/apps/lib"},
                              command=("python3", "x.py"), only="srun"),
    "cancelled in the prologue": Kind(30, "hanging", 0, meets="scancel"),
    "Ctrl-C in the prologue": Kind(15, "hanging", 0, options=("--quit-on-interrupt",), only="srun",
                                   meets="Ctrl-C"),
    "suspended in the prologue": Kind(15, "slow", 0, "loaded", BARE, meets="suspension"),
    "ulimit -f 0": Kind(15, "cpu", 0, command=("true",), only="srun", before=("prlimit", "--fsize=0")),
    "healthy, 64 tasks": Kind(5, "cu121", 0, "loaded", WITH_MODULES, ("-N2", "-n64", "-O"), only="srun"),
    "one node of two refuses": Kind(15, "hidden", 78, "could not start on node2", "", ("-N2",),
                                    {"HIDE_ON": "node2"}, ("sh", "-c", "perl -e 'sleep 600'"), only="srun"),
    "moved off a bad node": Kind(15, "cu121", 0, "was moved off", WITH_MODULES, env={"SOAK": "lost"},
                                 only="sbatch", meets="move"),
    "driver overrules the files": Kind(15, "hidden", 0, "suggest device.hidden", WITH_MODULES,
                                       env=with_driver("working")),
    "driver is a stub": Kind(15, "cu121", 78, "error[driver.stub]", command=("true",), only="srun",
                             env={"LD_LIBRARY_PATH": paths.APPS / "stubs"}),
    "driver crashes": Kind(15, "hidden", 78, "driver.unresponsive", env=with_driver("crashing")),
    "driver hangs": Kind(5, "hidden", 78, "driver.unresponsive", env=with_driver("hanging")),
}


def disturb(how, job_id, client):
    if how == "scancel":
        admin("scancel", job_id)
    elif how == "Ctrl-C":
        os.killpg(client.pid, signal.SIGINT)
    else:
        admin("scontrol", "suspend", job_id)
        wait_until(lambda: any(line.startswith("T") for line in processes_of_the_user()), "the job to stop")
        admin("scontrol", "resume", job_id)


def set_up_drivers():
    for name, runtime in {"working": Runtime(), "crashing": Runtime(first=CRASH),
                          "hanging": Runtime(first=HANG)}.items():
        runtime.cuda(paths.APPS / name)
    Runtime(error=34).library(paths.APPS / "stubs", "libcuda.so.1", "int cuInit() { return ERROR; }")
    moves.LOST.write(paths.APPS / "lost")
    write(paths.SITE_LUA.with_name("lost.lua"),
          paths.SITE_LUA.read_text().replace(f"{paths.NODES}/%n", f"{paths.APPS}/lost"))


def run_job(cluster, number, kind, batch):
    """Gives what is wrong with the job's ending, if anything."""
    out, err = cluster.work / f"{number}.out", cluster.work / f"{number}.err"
    options = [f"--job-name=soak{number}", "--gres=gpu:1", "--mem=100", f"--output={out}", f"--error={err}",
               *([f"--torch-env={kind.profile}"] if kind.profile else []), *kind.options]
    command = ["sbatch", *options, "show.sh"] if batch else ["srun", *options, *kind.command]
    mark = cluster.work / f"{number}.hanging"

    def field_of_job(name):
        return admin("squeue", "--noheader", "--states=all", f"--name=soak{number}",
                     f"--Format={name}").strip()

    with subprocess.Popen([*kind.before, *command], stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL,
                          stderr=subprocess.PIPE, text=True,
                          **cluster.as_user({**kind.env, "SOAK_MARK": mark})) as client:
        if kind.meets == "move":
            client.wait()
            moves.wait_for_move(cluster, field_of_job("JobID"))
            moves.hurry(field_of_job("JobID"))
        elif kind.meets:
            wait_until(mark.exists, "the prologue to wait", 600)
            disturb(kind.meets, field_of_job("JobID"), client)
            mark.unlink()
        clients_words = client.communicate()[1]
    job_id = int(field_of_job("JobID"))
    state = cluster.final_state(job_id)
    printed, said = (file.read_text() if file.exists() else "" for file in (out, err))

    said += clients_words if kind.profile else ""
    # Slurm records the signal that ended a refused step's other tasks, or what their shell made of it.
    code = cluster.job_field(job_id, "ExitCode")
    recorded = code in (f"{kind.code}:0", *["0:15", "143:0"] * ("-N2" in options))

    if kind.meets in ("scancel", "Ctrl-C"):
        right = state in ("CANCELLED", *["FAILED"] * (kind.meets == "Ctrl-C")) and printed == ""
    else:
        right = (recorded and client.returncode == (0 if batch else kind.code) and kind.says in said
                 and state == ("FAILED" if kind.code else "COMPLETED")
                 and set(printed.splitlines()) == {kind.prints} - {""} and (kind.profile or said == ""))
    ending = f"{state} with {code}, the client with {client.returncode}"
    return None if right else f"job {job_id} {command}: {ending}, printed {printed!r}, said {said!r}"


@own_tmp()
def test_soak(cluster, modules, asset):
    modules.standard()
    modules.add("hang", 'if mode() == "load" then os.execute("touch $SOAK_MARK; sleep 600") end')
    modules.add("wait", 'if mode() == "load" and os.getenv("SLURMD_NODENAME") then '
                'os.execute("touch $SOAK_MARK; while [ -e $SOAK_MARK ]; do sleep 0.2; done") end')
    modules.add("hide", 'if (os.getenv("HIDE_ON") or ""):find(os.getenv("SLURMD_NODENAME") or "login") then '
                'setenv("CUDA_VISIBLE_DEVICES", "7") end')
    cluster.site("")
    paths.SITE_LUA.rename(paths.SITE_LUA.with_name("plain.lua"))
    cluster.site(SITE)
    set_up_drivers()
    cluster.plugstack("required", f"config={paths.SITE_LUA} deadline={DEADLINE}")
    cluster.write("show.sh", f"#!/bin/sh\n{SHOW[2]}\n")
    cluster.write("x.py", f"print({BARE!r})\n")
    write(paths.APPS / "lib/sitecustomize.py",
          "import sys, time\nif sys.orig_argv[1:] != ['x.py']:\n    time.sleep(600)\n")
    kinds = dict(KINDS)
    kinds["a rank dies in its preflight"] = Kind(
        3, "cpu", 78, "rank 1 on node2", "", ("-N2", "--torch-preflight"),
        {"SOAK": "plain", **activated(asset("conda-cpu")), **preflight.faulty(cluster, preflight.DIES)},
        preflight.PROGRAM, only="srun")
    dice = random.Random(1)
    before = files_of_the_user()

    with ExitStack() as faults:
        faults.enter_context(helper_replaced(HELPER))
        faults.enter_context(unusable_tmp("full"))
        if os.path.exists("/dev/fuse"):
            dead = faults.enter_context(dead_file_system(paths.APPS / "dead"))
            kinds["file system hangs"] = Kind(5, "cu121", 70, "in time", env={"MODULEPATH": dead})
        names = [*kinds, *dice.choices(list(kinds), [kind.weight for kind in kinds.values()], k=JOBS)][:JOBS]
        dice.shuffle(names)
        plan = [(number, kinds[name], (kinds[name].only or dice.choice(CLIENTS)) == "sbatch")
                for number, name in enumerate(names)]
        with ThreadPoolExecutor(4) as pool:
            wrong = list(filter(None, pool.map(lambda job: run_job(cluster, *job), plan)))
        cluster.wait_for_idle()
        left = processes_of_the_user()

    print(f"\n{JOBS - len(wrong)} of {JOBS} jobs ended as they should: {dict(Counter(names))}")
    assert not wrong, "\n".join(wrong)
    assert left == [] and files_of_the_user() == before
    assert subprocess.run(["pgrep", "slurmstepd"], capture_output=True).stdout == b""
    assert "drain" not in (paths.LOGS / "slurmctld.log").read_text().lower()
