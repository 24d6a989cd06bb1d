"""What a person at a terminal gets: colour and man pages."""

import os
import pty
import re
import subprocess

import pytest
from support import paths

SHARE = paths.PREFIX / "share"


def on_a_terminal(cluster, *command, **env):
    screen, terminal = pty.openpty()
    subprocess.run(command, stdin=subprocess.DEVNULL, stdout=terminal, stderr=terminal, timeout=120,
                   **cluster.as_user({"TERM": "xterm", **env}))
    shown = os.read(screen, 65536).decode()
    os.close(screen)
    os.close(terminal)
    return shown


@pytest.mark.parametrize("command", [("torch-env", "resolve", "typo"), ("srun", "--torch-env=typo", "true")])
def test_colour_only_on_a_terminal(cluster, command):
    assert "\x1b[1;31merror[profile.unknown]\x1b[0m: " in on_a_terminal(cluster, *command)
    for plain in (on_a_terminal(cluster, *command, NO_COLOR="1"),
                  on_a_terminal(cluster, *command, TERM="dumb"),
                  cluster.run(*command, env={"TERM": "xterm"}).stderr):
        assert "error[profile.unknown]: " in plain and "\x1b" not in plain


def man_page(name):
    [page] = SHARE.glob(f"man/*/{name}.?")
    text = page.read_text()
    assert re.search(r"\.SH\s+NAME", text)
    return re.sub(r"\\f(\[[A-Z]*\]|\([A-Z]{2}|[A-Z])|\\&", "", text).replace("\\-", "-")


def test_the_man_page_has_every_command_and_option(cluster):
    page = man_page("torch-env")
    commands = re.findall(r"^  ([a-z]+)  ", cluster.torch_env("--help").stdout, re.MULTILINE)
    assert "check" in commands
    for command in commands:
        assert f"torch-env {command}" in page
        usage = "" if command == "sbatch" else cluster.torch_env(command, "--help").stdout  # Slurm's own
        for option in re.findall(r"^ +(--[a-z-]+)", usage, re.MULTILINE):
            assert option in page, command
    options = re.findall(r"--torch-[a-z]+", cluster.run("srun", "--help").stdout)
    assert options and [option for option in options if option not in page] == []


def test_the_man_page_of_site_lua_has_every_key(cluster):
    keys = re.findall(r"^\| `([a-z_]+)` ", cluster.torch_env("reference", "site.lua").stdout, re.MULTILINE)
    assert {"mode", "default_gres", "cuda"} <= set(keys)
    page = man_page("torch-env-site.lua")
    assert [key for key in keys if key not in page] == []
