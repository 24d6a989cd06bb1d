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

# Installs those of the Debian packages that are missing. None of them starts a service.
install_packages() {
    local package missing=()
    if ! command -v apt-get >/dev/null; then
        echo "${0##*/}: sets itself up with apt, and needs Debian 12" >&2
        return 1
    fi
    for package in "$@"; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    echo "Installing ${missing[*]}"
    # One unreachable source among the machine's is no reason to stop; a missing package is.
    as_root apt-get -q update </dev/null || true
    as_root env DEBIAN_FRONTEND=noninteractive apt-get -q -o DPkg::Lock::Timeout=300 install --yes \
        --no-install-recommends "${missing[@]}" </dev/null
}

build_dir=${TORCH_ENV_BUILD:-$checkout/build-scripts}

# Installs what the build and the cluster need, and the caller's own $packages.
packages=()
set_up() {
    install_packages build-essential cmake ninja-build pkg-config liblua5.4-dev libcli11-dev libexpected-dev \
        nlohmann-json3-dev libhwloc-dev python3-venv ca-certificates iproute2 procps "${packages[@]}"
}

# Configures $build_dir against the headers of the cluster's Slurm. Arguments go to CMake.
configure() {
    local slurm first_time=()
    slurm=$(support assets slurm)
    # A cache under /root is closed to the user who compiles.
    mkdir -p "$build_dir/slurm-include"
    as_root tar -C "$slurm/usr/include" -c slurm | tar -C "$build_dir/slurm-include" -x
    [[ -f $build_dir/CMakeCache.txt ]] || first_time=(-G Ninja)
    cmake -S "$checkout" -B "$build_dir" --log-level=WARNING "${first_time[@]}" -DTORCH_ENV_WERROR=ON \
        -DSLURM_INCLUDE_DIR="$(realpath "$build_dir/slurm-include")" "$@"
}

build() {
    configure "$@"
    cmake --build "$build_dir" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}"
}

# Makes assets ahead of their use, where their progress can be seen.
prepare() {
    support assets "$@" >/dev/null
}

# Prints the comment at the top of the running script.
usage() {
    sed -n '2,/^[^#]/s/^# \?//p' "$0"
}
