"""A tree that is moved, a plugin that is built apart from it, and hosts that differ in what they have."""

import json
import platform
import shutil
import struct
from contextlib import contextmanager
from pathlib import Path

import pytest

from support import paths
from support.cluster import admin, wait_until
from support.daemons import stop_daemon
from support.files import call, output, symlink, write
from support.manual import CU121, GPU
from support.sandbox import slurm

CUDA_HOME = (CU121, GPU, "printenv", "CUDA_HOME")
WHO_LACKS_IT = ("-N2", "--torch-env=cpu", "sh", "-c", 'test "$TORCH_ENV_PROFILE" || hostname')


@pytest.fixture(autouse=True)
def standard_modules(modules):
    modules.standard()


def copy_of_the_tree(folder):
    return shutil.copytree(paths.PREFIX, folder, symlinks=True)


def enable(plugin):
    write(paths.SLURM_ETC / "plugstack.conf", f"optional {plugin} config={paths.SITE_LUA}\n")


def doctor(cluster, **options):
    report = json.loads(cluster.torch_env("doctor", "--json", **options).stdout)
    return {test["test"]: f"{test['result']}: {test['detail']}" for test in report["installation"]}


def test_a_moved_tree_works_and_the_old_line_harms_no_other_job(cluster):
    tree = copy_of_the_tree(paths.APPS / "old")
    enable(tree / "lib/slurm/torch_env.so")
    tree = tree.rename(paths.APPS / "new")
    assert cluster.srun("true").code == 0
    assert "/apps/old/lib/slurm/torch_env.so: No such file" in doctor(cluster)["plugstack"]
    enable(symlink(paths.APPS / "torch_env.so", tree / "lib/slurm/torch_env.so"))
    assert cluster.srun(*CUDA_HOME).stdout == "/apps/cuda/12.1.1\n"

    link = symlink(paths.HOME / "bin/te", tree.rename(paths.HOME / "my tools é") / "bin/torch-env")
    job = cluster.srun(GPU, link, "run", "--env=cu121", "printenv", "CUDA_HOME")
    assert job.stdout == "/apps/cuda/12.1.1\n", job


def test_a_program_that_left_its_tree_says_so(cluster):
    tree = copy_of_the_tree(paths.APPS / "tree")
    shutil.rmtree(tree / "share")
    enable(tree / "lib/slurm/torch_env.so")
    for job in (cluster.run(tree / "bin/torch-env", "list"), cluster.srun(*CUDA_HOME)):
        assert job.code == 70 and "move the program with its whole tree" in job.stderr, job
    assert cluster.srun("true").code == 0


def test_a_plugin_for_another_slurm_is_named_and_harms_no_other_job(cluster):
    header = Path("/usr/include/slurm/slurm_version.h").read_text()
    number = int(header.split("#define SLURM_VERSION_NUMBER")[1].split()[0], 16)
    plugin = copy_of_the_tree(paths.APPS / "tree") / "lib/slurm/torch_env.so"
    enable(write(plugin, plugin.read_bytes().replace(struct.pack("<I", number), struct.pack("<I", 0x150800))))
    assert cluster.srun("-N2", "true").code == 0 and cluster.sbatch("srun true").code == 0
    job = cluster.srun(*CUDA_HOME)
    assert job.id is None and "Incompatible Slurm plugin" in job.stderr, job
    assert "built for Slurm 21.08" in doctor(cluster)["plugin"]
    assert cluster.srun(GPU, "torch-env", "run", "--env=cu121", "true").code == 0
    cluster.wait_for_idle()


@pytest.mark.parametrize("variable, said", [("SLURM=/nowhere", "install slurm-devel"),
                                            ("PREFIX=/nowhere", "name its tree"),
                                            ("CXX=no-compiler", "install gcc-c++")])
def test_the_plugins_makefile_names_what_it_lacks(cluster, variable, said):
    job = cluster.run("make", "-C", paths.PREFIX / "share/torch-env/plugin/spank", variable)
    assert job.code != 0 and said in job.stderr, job


def test_rpmbuild_makes_packages_of_the_trees_archive_and_rpm_installs_them(cluster):
    name = f"torch-env-{output(paths.TORCH_ENV, '--version').split()[1]}-linux-{platform.machine()}"
    call("tar", "-c", "--use-compress-program=gzip -1", "-f", cluster.work / f"{name}.tar.gz",
         "--exclude=./lib/slurm", f"--transform=s|^\\.|{name}|S", "-C", paths.PREFIX, ".")
    # Debian's rpm knows nothing of the packages that are installed.
    built = cluster.run("rpmbuild", "-ta", "--nodeps", "--define=_binary_payload w1.gzdio",
                        "--define=_source_payload w1.gzdio", f"{name}.tar.gz", timeout=900)
    assert built.code == 0, built
    packages = sorted(paths.HOME.glob("rpmbuild/RPMS/*/*.rpm"))
    release = ".".join(admin("srun", "--version").split()[-1].split(".")[:2])
    assert len(packages) == 2 and f"-1.slurm{release}." in packages[1].name, packages
    needs = output("rpm", "--query", "--package", "--requires", packages[1]).splitlines()
    assert {f"slurm >= {release}", f"slurm < {release}.999"} <= set(needs), needs

    rpm = ("rpm", "--dbpath", cluster.work / "database")
    call(*rpm, "--install", "--nodeps", *packages)
    try:
        call(*rpm, "--verify", "--nodeps", "torch-env", "torch-env-slurm")
        enable("/usr/lib/slurm/torch_env.so")
        assert cluster.srun(*CUDA_HOME).stdout == "/apps/cuda/12.1.1\n"
        cluster.assert_not_submitted(cluster.srun("--torch-env=typo", "true"), "profile.unknown")
    finally:
        call(*rpm, "--erase", "--nodeps", "torch-env", "torch-env-slurm")
    assert not any(Path("/usr", part).exists() for part in ("bin/torch-env", "share/torch-env"))
    assert cluster.srun("true").code == 0


def hiding(folder):
    """The start of a command that does not see what is in the folder."""
    return "unshare", "--mount", "sh", "-c", f'mount -t tmpfs -o mode=755 none {folder} && exec "$@"', "sh"


@contextmanager
def node2_restarted(cluster, hidden, *options):
    def restart(*command):
        log = paths.LOGS / "node2.log"
        starts = log.read_text().count("slurmd started on")
        stop_daemon("node2")
        slurm.start_node("node2", *command)
        wait_until(lambda: log.read_text().count("slurmd started on") > starts, "slurmd to start")
        cluster.wait_for_idle()

    restart(hiding(hidden), options)
    try:
        yield
    finally:
        restart()


def as_user_without(folder, *command):
    """What a user's command prints on a login node that lacks the folder."""
    line = " ".join(command) + " 2>&1 || true"
    return admin(*hiding(folder), "su", "--login", paths.USER, "--command", line)


def test_a_node_without_the_plugin_runs_jobs_without_modules_and_can_be_found(cluster):
    assert cluster.srun(*WHO_LACKS_IT).stdout == ""
    with node2_restarted(cluster, paths.PLUGIN.parent):
        job = cluster.srun(*WHO_LACKS_IT)
        assert (job.code, job.stdout) == (0, "node2\n"), job
        assert cluster.srun("-N2", "true").code == 0
        cluster.wait_for_idle()


def test_a_login_node_without_the_plugin_submits_other_jobs_and_doctor_names_the_file(cluster):
    folder = paths.PLUGIN.parent
    said = as_user_without(folder, "srun echo ran")
    is_silent = admin("srun", "--version").split()[-1] >= "26.05"
    assert said.splitlines()[-1] == "ran" and (f"{paths.PLUGIN}: cannot open" in said) != is_silent
    assert "unrecognized option" in as_user_without(folder, "srun", CU121, "true")
    assert f"{paths.PLUGIN}: No such file" in as_user_without(folder, "torch-env doctor")


def test_configless_hosts_get_the_plugins_line_from_the_controller(cluster):
    # Before 23.02 the controller sends no file that another includes.
    conf, extra = paths.SLURM_ETC / "slurm.conf", "SlurmctldParameters=enable_configless"
    write(conf, slurm.SLURM_CONF.replace(f"Include {paths.SLURM_ETC}/extra.conf", extra))
    try:
        cluster.slurm_conf(extra)
        stop_daemon("slurmctld")
        slurm.daemon("slurmctld", "slurmctld", "-D", "-i")
        cluster.wait_for_idle()
        with node2_restarted(cluster, paths.SLURM_ETC, "--conf-server", "login"):
            def on_login(line):
                return as_user_without(paths.SLURM_ETC, "export SLURM_CONF_SERVER=login;", line)

            assert on_login("test -e /etc/slurm/slurm.conf || echo none") == "none\n"
            assert "/apps/cuda/12.1.1" in on_login(f"srun -w node2 {' '.join(CUDA_HOME)}").splitlines()
            assert "error[profile.unknown]" in on_login("sbatch --torch-env=typo --wrap true")
            # The cluster's hosts share /run, where a node keeps its copy.
            assert "plugstack   ok" in on_login("torch-env doctor")
            Path("/run/slurm/conf").unlink()
            report = on_login("torch-env doctor")
            assert "gets it from slurmctld" in report and "failed" not in report, report
            assert "[script.missing]" in on_login("torch-env sbatch --wrap '/usr/bin/python3 absent.py'")
    finally:
        write(conf, slurm.SLURM_CONF)
