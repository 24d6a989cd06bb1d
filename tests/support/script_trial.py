"""Compares the verdict on a job script with really running it."""

import json
from pathlib import Path
from typing import Callable

from . import facts, paths, tripwires
from .cluster import Cluster, Job
from .environments import site_packages
from .files import call, write
from .job_scripts import Script
from .modules import ModuleTree
from .submission import assert_told

OPTIONS = ("--torch-env=cu121", "--gres=gpu:1")
WORKED = "trained"
TRAIN = f"import six\nprint('{WORKED}')\n"


def set_up(cluster: Cluster, modules: ModuleTree) -> None:
    modules.standard()
    for name in ("has", "lacks"):
        venv = cluster.work / name
        call("/usr/bin/python3", "-m", "venv", "--without-pip", venv)
        modules.add(f"python/{name}", prefix=venv)
        modules.add(f"wrapped/{name}", f"""set_shell_function("python", '{venv}/bin/python "$@"', "")""")
    write(site_packages(cluster.work / "has") / "six.py", "")
    cluster.write("train.py", TRAIN)
    cluster.write("generate.py", f"open('made.py', 'w').write({TRAIN!r})\n")
    facts.collect(cluster)


def prepare(cluster: Cluster, modules: ModuleTree, script: Script, sound: bool,
            asset: Callable[[str], Path]) -> str:
    """Writes the script's files, and gives its text."""
    conda = asset("miniforge") if script.needs_conda else None
    words = {"env": "has" if sound else "lacks", "name": "llm" if sound else "base", "conda": conda,
             "other": "base" if sound else "llm"}
    if conda:
        modules.add("anaconda/3").command("prepend_path", "PATH", conda / "bin")
    if "edited/" in script.text:
        call("/usr/bin/python3", "-m", "venv", "--without-pip", cluster.work / "edited")
        with (cluster.work / "edited/bin/activate").open("a") as file:
            file.write(f"export PYTHONPATH={site_packages(cluster.work / str(words['env']))}\n")
    for name, text in script.files.items():
        if name == "~/.bashrc":
            cluster.write(str(paths.HOME / ".bashrc"), text)
            assert cluster.run(f"{conda}/bin/conda", "init", "--user", "bash").code in (0, 1)
            assert "conda initialize" in (paths.HOME / ".bashrc").read_text()
        else:
            cluster.write(name, TRAIN if name.endswith(".py") else text.format(**words))
    return script.text.format(**words)


def really_works(cluster: Cluster, text: str, *options: str) -> bool:
    job = cluster.sbatch(text, *OPTIONS, "--torch-check=off", *options)
    assert job.id is not None, job
    logs = "".join(file.read_text() for file in cluster.work.glob("log.txt"))
    return WORKED in job.stdout + logs


def at_submission(cluster: Cluster, *options: str) -> Job:
    """Of the script that was last submitted."""
    return cluster.run("sbatch", "--test-only", *OPTIONS, *options, "job.sh")


def at_start(cluster: Cluster, text: str, *options: str) -> Job:
    cluster.site("")
    return cluster.sbatch(text, *OPTIONS, *options)


def is_followed(cluster: Cluster) -> bool:
    job = cluster.torch_env("check", "--json", "--env", "cu121", "--skip", "device,driver", "--", "job.sh")
    return not any(gap["what"] in ("batch", "python") for gap in json.loads(job.stdout)["not_checked"])


def compare(cluster: Cluster, modules: ModuleTree, script: Script, sound: bool,
            asset: Callable[[str], Path]) -> None:
    set_up(cluster, modules)
    text = prepare(cluster, modules, script, sound, asset)
    # Judged before it is run, since some scripts mend their own environment.
    cluster.write("job.sh", text if text.startswith("#!") else f"#!/bin/bash\n{text}")
    with tripwires.armed(cluster):
        is_followed(cluster)
        at_submission(cluster, *script.options)
    assert is_followed(cluster) == script.followed
    submitted = at_submission(cluster, *script.options)
    started = at_start(cluster, text, *script.options)
    assert really_works(cluster, text, *script.options) == sound
    if sound or not script.followed:
        if script.followed:
            assert submitted.code == 0 and "torch-env" not in submitted.stderr, submitted
        else:
            assert_told(submitted, "batch", "line ", "to have it checked")
        # The node knows more than the submit host, and may rightly refuse a doomed one.
        assert not sound or (started.code != 78 and "warning[" not in started.stderr), started
    else:
        cluster.assert_not_submitted(submitted, "script.import")
        cluster.assert_refused(started, "script.import")
