"""What `torch-env check` costs for a sound job, beside importing torch and beside the usual tools."""

import subprocess

import pytest

from support import paths
from support.bench import at_least, at_most, command, medians, peak_megabytes
from support.environments import activated, site_packages
from support.files import write

CHECK = (paths.TORCH_ENV, "check", "--", "python", "train.py")
BUILDS = ["pypi-cu121", "conda-cu121", "pypi-newest"]


def job_of(cluster, environment):
    cluster.env.update(activated(environment))
    cluster.write("train.py", "import torch\nprint(torch.__version__)\n")
    job = cluster.run(*CHECK)
    assert job.code == 0 and "warning" not in job.stderr and "not checked" not in job.stderr, job
    return cluster.as_user()


def file_calls(cluster, *argv):
    job = cluster.run("strace", "-f", "-qq", "-e", "trace=%file", "-e", "signal=none", "-o", "calls", *argv)
    assert job.code == 0, job
    return sum("resumed>" not in line for line in (cluster.work / "calls").read_text().splitlines())


@pytest.mark.parametrize("build", BUILDS)
def test_time(cluster, asset, build):
    user = job_of(cluster, asset(build))
    core = next(site_packages(asset(build)).glob("torch/_C.*.so"))

    # Both fail on a sound torch: they know neither the interpreter's symbols nor torch's own preloading.
    def tool(*argv):
        return lambda: subprocess.run([*argv, core], capture_output=True, **user)

    taken = medians({"torch-env check": command(*CHECK, **user),
                     "the script": command("python", "train.py", **user),
                     "ldd -r": tool("ldd", "-r"), "libtree": tool("libtree", "-vv")})
    for rival in ("ldd -r", "libtree"):
        print(f"  {taken['torch-env check'] / taken[rival]:8.2f}  check / {rival}")
    assert at_least(f"script / check, {build}", taken["the script"] / taken["torch-env check"], 35)


@pytest.mark.parametrize("build", BUILDS)
def test_file_calls_and_memory(cluster, asset, build):
    user = job_of(cluster, asset(build))
    print(f"\n  {file_calls(cluster, 'python', 'train.py'):8}  file calls of the script")
    assert all([at_most(f"file calls of check, {build}", file_calls(cluster, *CHECK), 800),
                at_most(f"MB in the largest process of check, {build}", peak_megabytes(*CHECK, **user), 64)])


def path_entries(variable):
    def grow(folder, count):
        for number in range(count):
            write(folder / f"{number}/libother{number}.so.1", "")
        return {variable: ":".join(f"{folder.name}/{number}" for number in range(count))}, ""
    return grow


def packages(folder, count):
    """Five times as many are installed as the script imports."""
    for number in range(count * 5):
        write(folder / f"package{number}/__init__.py", "")
        write(folder / f"package{number}-1.0.dist-info/METADATA", "Requires-Dist: numpy\n")
    return {"PYTHONPATH": folder}, "".join(f"import package{number}\n" for number in range(count))


@pytest.mark.parametrize("what, grow", [("library folders", path_entries("LD_LIBRARY_PATH")),
                                        ("Python folders", path_entries("PYTHONPATH")),
                                        ("packages", packages)])
def test_growth(cluster, asset, what, grow):
    job_of(cluster, asset("pypi-cu121"))
    actions = {}
    for count in (200, 2000):
        variables, imports = grow(cluster.work / str(count), count)
        script = cluster.write(f"train{count}.py", f"{imports}import torch\n")
        actions[f"{count} {what}"] = command(*CHECK[:-1], script, **cluster.as_user(variables))
    few, many = medians(actions).values()
    assert at_most(f"time with ten times the {what}", many / few, 10)
