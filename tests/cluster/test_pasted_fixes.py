"""Fixes that are really pasted, and need conda or take seconds."""

from support import paths
from support.files import write
from support.projects import Project, check, fixes


def test_condas_list_is_at_hand(cluster, asset):
    conda = asset("miniforge")
    write(paths.HOME / ".conda/environments.txt", f"/gone\r\n\r\n{conda} \r\n{conda}/envs/llm  \r\n")
    Project(cluster).activate()
    cluster.write("x.py", "import six\n")
    fix = fixes(check(cluster))[0]
    assert "conda activate" in fix
    assert cluster.run("bash", "-c", f"{fix} && python x.py").code == 0


def test_the_systems_python_gets_a_new_venv(cluster):
    taken = cluster.write("venv/pyvenv.cfg", "mine")
    fix = fixes(check(cluster, "/usr/bin/python3", "-c", "import absent"))[0]
    assert "--break-system-packages" not in fix
    job = cluster.run("bash", "-c", fix.replace("install absent", "--version"))
    assert f"{cluster.work}/venv2/" in job.stdout and taken.read_text() == "mine"
