"""The private cluster and its fixtures do what the other tests rely on."""

import pytest

from support import paths
from support.hardware import Machine, NvidiaDriver, two_gpus


@pytest.fixture(autouse=True)
def without_plugin(cluster):
    cluster.plugstack(None)


def test_jobs_run_as_the_user_on_both_nodes(cluster):
    job = cluster.srun("-N2", "-c2", "--gres=gpu:2", "sh", "-c",
                       "echo $(id -un) $(hostname) $(nproc) $CUDA_VISIBLE_DEVICES")
    assert sorted(job.stdout.splitlines()) == ["alice node1 2 0,1", "alice node2 2 0,1"], job
    assert (job.code, job.stderr, job.state) == (0, "", "COMPLETED")


def test_a_batch_job_gives_its_own_output_and_exit_code(cluster):
    job = cluster.sbatch("#SBATCH -p second\nsrun hostname; echo oops >&2; exit 3")
    assert (job.code, job.stdout, job.stderr, job.state) == (3, "node2\n", "oops\n", "FAILED")


def test_a_rejected_submission_has_no_job(cluster):
    job = cluster.sbatch("true", "--partition=missing")
    assert (job.code, job.id) == (1, None), job


@pytest.mark.parametrize("syntax", ["lua", "tcl"])
def test_a_hierarchy_opens_with_its_compiler(cluster, modules, syntax):
    modules.syntax = syntax
    modules.cuda("12.1.1", under=modules.gcc("11.3.0"))
    assert cluster.shell("module load cuda").code == 1
    job = cluster.shell("module load gcc cuda && srun nvcc --version")
    assert "release 12.1" in job.stdout, job


def test_environment_modules_reads_the_tree(cluster, modules):
    modules.syntax = "tcl"
    modules.standard()
    job = cluster.run(paths.MODULECMD, "sh", "load", "cudnn")
    assert "LD_LIBRARY_PATH=/apps/cudnn/8.9.7/lib" in job.stdout, job


def test_the_default_libstdcxx_is_old_and_there_is_no_cuda(cluster):
    job = cluster.srun("python3", "-c", "import ctypes, ctypes.util; ctypes.CDLL('libstdc++.so.6');"
                       "print(ctypes.util.find_library('cudart'), open('/proc/self/maps').read())")
    assert job.stdout.startswith("None "), job
    assert "libstdc++.so.6.0.28" in job.stdout


def test_a_device_can_be_closed_to_the_user(cluster):
    gpus = two_gpus()
    gpus[0].mode = 0o600
    cluster.hardware(Machine([NvidiaDriver(), *gpus]), "node2")
    devices = [cluster.sysroot(node) / "dev/nvidia0" for node in paths.NODE_NAMES]
    assert [cluster.run("test", "-w", device).code for device in devices] == [0, 1]


def test_assert_refused_wants_the_exit_code_the_reason_and_idle_nodes(cluster):
    refused = cluster.srun("sh", "-c", "echo 'error[some.reason]: no' >&2; exit 78")
    cluster.assert_refused(refused, "some.reason")
    with pytest.raises(AssertionError):
        cluster.assert_refused(refused, "other.reason")
    crashed = cluster.srun("sh", "-c", "echo 'error[some.reason]' >&2; exit 1")
    with pytest.raises(AssertionError):
        cluster.assert_refused(crashed, "some.reason")

    cluster.slurm_conf("Prolog=/bin/false")
    cluster.srun("true")
    with pytest.raises(AssertionError, match="drain"):
        cluster.assert_refused(refused, "some.reason")

    cluster.reset()
    assert cluster.srun("-N2", "true").state == "COMPLETED"
