"""A thousand mixed jobs, four at a time, with faults injected.

The faults are set up once, and each job picks its own by profile or variable, so that healthy jobs run beside
them. TORCH_ENV_SOAK_JOBS changes the number.
"""

import os
import random
import subprocess
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field

from support import paths
from support.cluster import admin, wait_until
from support.faults import dead_file_system, helper_replaced, unusable_tmp
from support.files import write
from support.leftovers import files_of_the_user, own_tmp, processes_of_the_user

JOBS = int(os.environ.get("TORCH_ENV_SOAK_JOBS") or 1000)
DEADLINE = 12

SITE = """\
profiles = { looping = { cpu = true }, broken = { cpu = true }, dying = { cuda = "12.1" },
  hanging = { cpu = true, modules = { "hang" } }, missing = { cpu = true, modules = { "gone" } } },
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
esac
printf %s "$question" | $real "$@"
"""

SHOW = ("sh", "-c", 'perl -e1; echo "ran ${CUDA_HOME-bare}"')  # perl makes it a script that cannot be read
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
    srun_only: bool = False
    cancelled: bool = False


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
    "helper dies late": Kind(40, "dying", 0, "not checked", WITH_MODULES, ("--torch-dist",), srun_only=True),
    "site.lua broken": Kind(40, "broken", 70, "site.lua:6: a mistake"),
    "site.lua loops": Kind(5, "looping", 70, "still running"),
    "module missing": Kind(30, "missing", 70, "error[module.load-failed]"),
    "Lmod hangs": Kind(5, "hanging", 70, "did not finish in time"),
    "interpreter hangs": Kind(5, "cpu", 0, "not checked", BARE, env={"PYTHONPATH": "/apps/lib"},
                              command=("python3", "x.py"), srun_only=True),
    "cancelled in the prologue": Kind(30, "hanging", 0, cancelled=True),
}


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

    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL,
                          stderr=subprocess.DEVNULL, **cluster.as_user({**kind.env, "SOAK_MARK": mark})):
        if kind.cancelled:
            wait_until(mark.exists, "the prologue to hang")
            admin("scancel", f"--name=soak{number}")
    job_id = int(field_of_job("JobID"))
    state = cluster.final_state(job_id)
    printed, said = (file.read_text() if file.exists() else "" for file in (out, err))

    if kind.cancelled:
        right = state == "CANCELLED" and printed == ""
    else:
        right = (cluster.job_field(job_id, "ExitCode") == f"{kind.code}:0" and kind.says in said
                 and state == ("FAILED" if kind.code else "COMPLETED")
                 and set(printed.splitlines()) == {kind.prints} - {""} and (kind.profile or said == ""))
    return None if right else f"job {job_id} {command}: {state}, printed {printed!r}, said {said!r}"


@own_tmp()
def test_soak(cluster, modules):
    modules.standard()
    modules.add("hang", 'if mode() == "load" then os.execute("touch $SOAK_MARK; sleep 600") end')
    cluster.site(SITE)
    cluster.plugstack("required", f"config={paths.SITE_LUA} deadline={DEADLINE}")
    cluster.write("show.sh", f"#!/bin/sh\n{SHOW[2]}\n")
    cluster.write("x.py", f"print({BARE!r})\n")
    write(paths.APPS / "lib/sitecustomize.py",
          "import sys, time\nif sys.orig_argv[1:] != ['x.py']:\n    time.sleep(600)\n")
    kinds = dict(KINDS)
    dice = random.Random(1)
    before = files_of_the_user()

    with ExitStack() as faults:
        faults.enter_context(helper_replaced(HELPER))
        faults.enter_context(unusable_tmp("full"))
        if os.path.exists("/dev/fuse"):
            dead = faults.enter_context(dead_file_system(paths.APPS / "dead"))
            kinds["file system hangs"] = Kind(5, "cu121", 70, "in time", env={"MODULEPATH": dead})
        names = dice.choices(list(kinds), [kind.weight for kind in kinds.values()], k=JOBS)
        plan = [(number, kinds[name], dice.random() < 0.4 and not kinds[name].srun_only)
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
