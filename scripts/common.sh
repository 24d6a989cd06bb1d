# shellcheck shell=bash
# What the scripts share. Sourced, not run.

checkout=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd -P)

# The environment goes along to root: it may hold the proxies and certificates of apt, pip and conda.
root=(env PATH="$PATH:/usr/sbin:/sbin")
((EUID == 0)) || root=(sudo --preserve-env "${root[@]}" HOME=/root)
# Debian's own Python, as root, with tests/support at hand.
python=("${root[@]}" PYTHONPATH="$checkout/tests" PYTHONDONTWRITEBYTECODE=1 /usr/bin/python3)

as_root() {
    "${root[@]}" "$@"
}

# Installs those of the Debian packages that are missing. None of them starts a service.
install_packages() {
    local package missing=()
    if ! command -v apt-get >/dev/null; then
        echo "${0##*/}: sets itself up with apt, and needs Debian 12" >&2
        return 1
    fi
    for package in "$@"; do
        # The package hwloc has the same programs, and the two conflict.
        [[ $package == hwloc-nox ]] && command -v lstopo-no-graphics >/dev/null && continue
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    echo "Installing ${missing[*]}"
    # One unreachable source among the machine's is no reason to stop; a missing package is.
    as_root apt-get -q update </dev/null || true
    as_root env DEBIAN_FRONTEND=noninteractive apt-get -q -o DPkg::Lock::Timeout=300 install --yes \
        --no-remove --no-install-recommends "${missing[@]}" </dev/null
}

build_dir=${TORCH_ENV_BUILD:-$checkout/build-scripts}

# Installs what the build and the cluster need, and the caller's own $packages.
packages=()
set_up() {
    install_packages build-essential cmake ninja-build pkg-config liblua5.4-dev libcli11-dev libexpected-dev libfmt-dev \
        nlohmann-json3-dev libhwloc-dev python3-venv ca-certificates iproute2 procps lowdown "${packages[@]}"
}

# Configures $build_dir against the headers of the cluster's Slurm. Arguments go to CMake.
configure() {
    local slurm first_time=()
    slurm=$("${python[@]}" -m support.assets slurm)
    # A cache under /root is closed to the user who compiles.
    mkdir -p "$build_dir/slurm-include"
    as_root tar -C "$slurm/usr/include" -c slurm | tar -C "$build_dir/slurm-include" -x
    [[ -f $build_dir/CMakeCache.txt ]] || first_time=(-G Ninja)
    cmake -S "$checkout" -B "$build_dir" --log-level=WARNING "${first_time[@]}" -DTORCH_ENV_WERROR=ON \
        -DSLURM_INCLUDE_DIR="$(realpath "$build_dir/slurm-include")" "$@"
}

compile() {
    cmake --build "$build_dir" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" "$@"
}

build() {
    configure "$@"
    compile --target all
}

# Makes assets ahead of their use, where their progress can be seen.
prepare() {
    "${python[@]}" -m support.assets "$@" >/dev/null
}

# Prints the comment at the top of the running script.
usage() {
    sed -n '2,/^[^#]/s/^# \?//p' "$0"
}
