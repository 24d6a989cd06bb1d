"""What a person at a terminal gets: colour, completion, man pages and the version."""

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


def test_version(cluster):
    declared = re.search(r"VERSION (\d+\.\d+\.\d+)", (paths.CHECKOUT / "CMakeLists.txt").read_text())[1]
    assert cluster.torch_env("--version").stdout.startswith(f"torch-env {declared}")


@pytest.mark.parametrize("words, expected", [
    (["re"], ["resolve"]),
    (["check", "--st"], ["--static"]),
    (["check", "--env", "cu"], ["cu121"]),
    (["run", "--env", "=", "cu"], ["cu121"]),
    (["run", "--mode", "="], ["enforce", "warn", "off"]),
    (["explain", "profile.unk"], ["profile.unknown"]),
    (["run", "--", "python", "--e"], []),
])
def test_completion(cluster, modules, words, expected):
    modules.cuda("12.1.1")
    script = (f'. {SHARE}/bash-completion/completions/torch-env; COMP_WORDS=(torch-env "$@") COMP_CWORD=$#\n'
              '_torch_env torch-env; echo "${COMPREPLY[@]}"')
    assert cluster.run("bash", "-c", script, "bash", *words).stdout.split() == expected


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
        for option in re.findall(r"^ +(--[a-z-]+)", cluster.torch_env(command, "--help").stdout,
                                 re.MULTILINE):
            assert option in page, command
    for option in re.findall(r"--torch-[a-z]+", cluster.run("srun", "--help").stdout):
        assert option in page


def test_the_man_page_of_site_lua_has_every_key(cluster):
    schema = (paths.CHECKOUT / "lua/torch_env/site/schema.lua").read_text()
    keys = re.findall(r"^    (?:extra\.)?([a-z_]+) = ", schema[schema.index("function profile_fields"):],
                      re.MULTILINE)
    assert {"mode", "default_gres", "cuda"} <= set(keys)
    page = man_page("torch-env-site.lua")
    assert [key for key in keys if key not in page] == []
