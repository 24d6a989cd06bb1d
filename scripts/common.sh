# shellcheck shell=bash
# What the scripts share. Sourced, not run.

checkout=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd -P)

# Runs a command as root. The environment goes along: it may hold the proxies and certificates of pip and apt.
as_root() {
    if ((EUID == 0)); then
        PATH=$PATH:/usr/sbin:/sbin "$@"
    elif command -v sudo >/dev/null; then
        sudo --preserve-env env PATH="$PATH:/usr/sbin:/sbin" HOME=/root "$@"
    else
        echo "${0##*/}: needs root, and sudo is not installed" >&2
        return 1
    fi
}

# Runs a module of tests/support as root, on Debian's own Python.
support() {
    as_root env PYTHONPATH="$checkout/tests" PYTHONDONTWRITEBYTECODE=1 /usr/bin/python3 -m "support.$1" "${@:2}"
}
