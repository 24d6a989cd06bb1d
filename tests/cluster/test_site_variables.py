"""site.lua sees the same variables whoever reads it."""

import subprocess

from support import paths


def seen(cluster, expression, **options):
    """What site.lua makes of the expression, for the command and for the plugin."""
    cluster.site(f"profiles = {{ cpu = {{ env = {{ SEEN = {expression} }} }} }}")
    jobs = (cluster.torch_env("run", "--env", "cpu", "printenv", "SEEN", **options),
            cluster.srun("--torch-env=cpu", "printenv", "SEEN", **options))
    assert [job.code for job in jobs] == [0, 0], jobs
    return [job.stdout.strip() for job in jobs]


def test_the_user_is_the_accounts(cluster):
    expression = 'os.getenv("USER") .. ":" .. os.getenv("HOME")'
    assert seen(cluster, expression, env={"USER": "other"}) == [f"{paths.USER}:{paths.HOME}"] * 2
    as_health_check = subprocess.run([paths.TORCH_ENV, "list"], env={}, capture_output=True, timeout=60)
    assert as_health_check.returncode == 0, as_health_check


def test_other_variables_reach_neither_the_file_nor_its_commands(cluster):
    assert seen(cluster, 'os.getenv("ROOT") or "unset"', env={"ROOT": "/mine"}) == ["unset"] * 2
    from_shell = """io.popen("echo '$'$USER$ROOT"):read()"""
    assert seen(cluster, from_shell, env={"ROOT": "/mine"}) == [f"${paths.USER}"] * 2


def test_a_file_that_cannot_do_without_a_variable_gets_it(cluster):
    assert seen(cluster, 'os.getenv("ROOT") .. "/x"', env={"ROOT": "/mine"}) == ["/mine/x"] * 2
