"""Failing fast: what is refused, where, and how it looks."""

import pytest
from support import paths
from support.jobs import PRINT_ENVIRONMENT, environment_of, loaded, unread_script

GPU = "--gres=gpu:1"


@pytest.mark.parametrize("client", ["srun", "sbatch", "salloc"])
def test_an_unknown_profile_never_reaches_the_queue(cluster, modules, client):
    modules.standard()
    job = cluster.submit(client, "--torch-env=cu12.1", "--wrap=true" if client == "sbatch" else "true")
    cluster.assert_not_submitted(job, "profile.unknown")
    assert "--torch-env=cu121" in job.stderr
    assert job.stdout == ""


@pytest.mark.parametrize("name", ["", "cu999", "cu1210", "-a", "../cu121", "cu121 x", "$(touch made)", "a\nb",
                                  "\x1b[2J", "x" * 5000])
def test_a_malformed_profile_is_refused_and_stays_text(cluster, modules, name):
    modules.standard()
    job = cluster.srun(f"--torch-env={name}", "true")
    cluster.assert_not_submitted(job, "profile.unknown")
    assert not (cluster.work / "made").exists()
    assert "\x1b" not in job.stderr and "\nb" not in job.stderr and len(job.stderr) < 600


def test_a_profile_in_other_letter_case_is_the_same_profile(cluster, modules):
    modules.standard()
    assert "cuda/12.1.1" in loaded(environment_of(cluster.srun("--torch-env=CU121", GPU, *PRINT_ENVIRONMENT)))


def test_the_node_does_not_trust_the_submitter(cluster):
    cluster.site("profiles = { mine = { cpu = true } }")
    held = cluster.run("sbatch", "--parsable", "--hold", "--torch-env=mine", "--error=err",
                       "--wrap=touch started")
    cluster.site("")
    cluster.run("scontrol", "release", held.stdout.strip())
    assert cluster.final_state(int(held.stdout)) == "FAILED"
    assert cluster.job_field(int(held.stdout), "ExitCode") == "78:0"
    assert "error[profile.unknown]" in (cluster.work / "err").read_text()
    assert not (cluster.work / "started").exists()
    cluster.wait_for_idle()


@pytest.mark.parametrize("plugstack", ["optional", "required"])
@pytest.mark.parametrize("batch", [False, True])
def test_a_profile_without_libcudart_is_refused_before_the_program_starts(cluster, modules, plugstack, batch):
    modules.standard()
    cluster.plugstack(plugstack)
    options = ("--torch-env=cu118", GPU)
    line = f"{unread_script(cluster)} touch started"
    job = cluster.sbatch(line, *options) if batch else cluster.srun(*options, *line.split())
    cluster.assert_refused(job, "library.missing")
    assert "libcudart.so.11" in job.stderr
    assert not (cluster.work / "started").exists()
    assert job.stdout == ""


def test_a_refusal_has_the_cause_the_evidence_a_fix_and_the_way_round(cluster, modules):
    modules.standard()
    modules.gcc("9.5.0")
    cluster.site('profiles = { cu121 = { modules = { "gcc/9.5.0", "cuda/12.1.1" } } }')
    job = cluster.srun("--torch-env=cu121", GPU, "-w", "node1", unread_script(cluster))
    cluster.assert_refused(job, "library.symbol-version")
    for part in (f"torch-env: job {job.id} cannot start on node1\n", "GLIBCXX_3.4.29", "3.4.28",
                 "/apps/gcc/9.5.0/lib64/libstdc++.so.6", "from module gcc/9.5.0",
                 "module swap gcc/9.5.0 gcc/11.3.0", "  To run anyway: --torch-skip=library.symbol-version\n",
                 "  More: torch-env explain library.symbol-version\n"):
        assert part in job.stderr
    assert cluster.shell("module load gcc/11.3.0; srun --torch-env=cu121 --gres=gpu:1 true").code == 0


def test_the_site_can_drop_the_glibcxx_policy(cluster, modules):
    modules.cuda("12.1.1")
    command = ("--torch-env=cu121", GPU, unread_script(cluster))
    cluster.assert_refused(cluster.srun(*command), "library.symbol-version")
    cluster.site("glibcxx = false")
    assert cluster.srun(*command).code == 0


@pytest.mark.parametrize("option, warns", [("--torch-check=warn", True), ("--torch-check=off", False),
                                           ("--torch-skip=library", False),
                                           ("--torch-skip=device,library.missing", False)])
def test_the_user_can_run_anyway(cluster, modules, option, warns):
    modules.standard()
    job = cluster.srun("--torch-env=cu118", GPU, option, unread_script(cluster), "echo", "started")
    assert (job.code, job.stdout) == (0, "started\n"), job
    assert ("warning[library.missing]" in job.stderr) == warns


def test_the_sites_mode_takes_effect_at_once(cluster, modules):
    modules.standard()
    command = ("--torch-env=cu118", GPU, unread_script(cluster))
    cluster.assert_refused(cluster.srun(*command), "library.missing")
    cluster.site('mode = "warn"')
    job = cluster.srun(*command)
    assert job.code == 0 and "warning[library.missing]" in job.stderr, job
    cluster.assert_refused(cluster.srun("--torch-check=enforce", *command), "library.missing")
    cluster.site('mode = "off"')
    job = cluster.srun(*command)
    assert job.code == 0 and "library" not in job.stderr, job


def test_an_interactive_shell_is_warned(cluster, modules):
    modules.standard()
    job = cluster.srun("--torch-env=cu118", GPU, "--pty", "bash", input="exit\n")
    assert job.code == 0 and "warning[library.missing]" in job.stdout + job.stderr, job


def test_a_mistake_in_site_lua_is_reported_with_its_line(cluster):
    cluster.site('profiles = {\n cu121 = { modulez = { "cuda" } },\n}')
    job = cluster.srun("--torch-env=cu121", "true")
    assert (job.code, job.id) == (70, None)
    mistake = "profiles.cu121.modulez is not a known key; did you mean modules?"
    assert f"{paths.SITE_LUA}:3: {mistake}" in job.stderr
    job = cluster.srun("--torch-env=cu121", "--torch-check=warn", "echo", "started")
    assert job.stdout == "started\n" and job.stderr.count("warning[site.config]") == 1, job


@pytest.mark.parametrize("mistake", ['helpdesk = "x"', "base = {"])
def test_a_mistake_in_site_lua_refuses_nothing_in_warn_mode(cluster, mistake):
    cluster.site(f'mode = "warn", {mistake}')
    assert cluster.srun("--torch-env=cu121", "true").code == 70, "a broken file's mode is not guessed"
    cluster.plugstack("optional", f"config={paths.SITE_LUA} mode=warn")
    job = cluster.srun("--torch-env=cu121", "echo", "started")
    assert job.stdout == "started\n" and "warning[site.config]" in job.stderr, job


# What it would run cannot be told, so it may need the modules.
UNKNOWN = "perl -e1"


def assert_our_failure(cluster, job, text):
    assert (job.code, job.state) == (70, "FAILED"), job
    assert text in job.stderr, job
    cluster.wait_for_idle()


@pytest.mark.parametrize("body", ['LmodError("no licence")', "this is not Lua", 'LmodBreak("no")',
                                  "os.exit(0)"])
def test_a_broken_modulefile_is_named_and_is_the_sites_fault(cluster, modules, body):
    modules.gcc("11.3.0")
    broken = modules.cuda("12.1.1", body=body)
    assert_our_failure(cluster, cluster.sbatch(UNKNOWN, "--torch-env=cu121", GPU), str(broken.file))


def test_a_pinned_module_that_does_not_exist_blames_site_lua(cluster, modules):
    modules.standard()
    cluster.site('profiles = { cu121 = { modules = { "gcc/11.3.0", "cuda/12.1.0" } } }')
    job = cluster.srun("--torch-env=cu121", GPU, "sh", "-c", UNKNOWN)
    assert_our_failure(cluster, job, str(paths.SITE_LUA))
    assert "cuda/12.1.1" in job.stderr and job.stderr.count("error[") == 1


def test_a_module_that_only_warns_is_loaded(cluster, modules):
    modules.gcc("11.3.0")
    modules.cuda("12.1.1", body='LmodWarning("to be retired")')
    assert "cuda/12.1.1" in loaded(environment_of(cluster.srun("--torch-env=cu121", GPU, *PRINT_ENVIRONMENT)))


def test_a_hanging_module_command_ends_at_the_deadline(cluster, modules):
    modules.cuda("12.1.1", body='os.execute("sleep 600")')
    cluster.plugstack("required", f"config={paths.SITE_LUA} deadline=3")
    job = cluster.srun("--torch-env=cu121", GPU, "sh", "-c", UNKNOWN)
    assert_our_failure(cluster, job, "did not finish in time")


def test_a_wrong_plugstack_argument_is_named(cluster):
    cluster.plugstack("required", "conifg=/etc/site.lua")
    assert_our_failure(cluster, cluster.sbatch("true", "--torch-env=cpu"), "'conifg=/etc/site.lua'")
