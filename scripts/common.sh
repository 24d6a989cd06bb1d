# shellcheck shell=bash
# What the scripts share. Sourced, not run.

checkout=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd -P)

[[ -z ${TORCH_ENV_SLURM:-} ]] || TORCH_ENV_SLURM=$(realpath -ms "$TORCH_ENV_SLURM")

# The environment goes along to root: it may hold the proxies and certificates of apt, pip and conda.
root=(env PATH="$PATH:/usr/sbin:/sbin")
((EUID == 0)) || root=(sudo --preserve-env "${root[@]}" HOME=/root)
# Debian's own Python, as root, with tests/support at hand.
python=("${root[@]}" PYTHONPATH="$checkout/tests" PYTHONDONTWRITEBYTECODE=1 /usr/bin/python3)

as_root() {
    "${root[@]}" "$@"
}

# When true, nothing is installed or downloaded, and nothing runs as root.
unprivileged=false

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
    if $unprivileged; then
        echo "${0##*/}: some packages are missing: sudo apt-get install --no-install-recommends ${missing[*]}" >&2
        return 1
    fi
    echo "Installing ${missing[*]}"
    # One unreachable source among the machine's is no reason to stop; a missing package is.
    as_root apt-get -q update </dev/null || true
    as_root env DEBIAN_FRONTEND=noninteractive apt-get -q -o DPkg::Lock::Timeout=300 install --yes \
        --no-remove --no-install-recommends "${missing[@]}" </dev/null
}

build_dir=${TORCH_ENV_BUILD:-$checkout/build-scripts}

# shellcheck disable=SC2034
{
    build_packages=(build-essential cmake ninja-build pkg-config liblua5.4-dev libcli11-dev libexpected-dev
        libfmt-dev nlohmann-json3-dev libhwloc-dev)
    quick_packages=(catch2 python3-pytest python3-venv hwloc-nox lmod strace)
    test_packages=("${quick_packages[@]}" python3-dev libtree patchelf time rpm file git)
    lint_packages=(clang-format clang-tidy lua-check shellcheck flake8 mypy catch2)
}

# Installs what the build and the cluster need, and the packages that are given.
set_up() {
    install_packages "${build_packages[@]}" python3-venv ca-certificates iproute2 procps lowdown "$@"
}

copy_slurm_headers() {
    local slurm
    slurm=$("${python[@]}" -m support.assets slurm)
    # A cache under /root is closed to the user who compiles.
    mkdir -p "$build_dir/slurm-include"
    as_root tar -C "$slurm/usr/include" -c slurm | tar -C "$build_dir/slurm-include" -x
}

# Configures $build_dir, for the cluster's Slurm if its headers can be had. Arguments go to CMake.
configure() {
    local headers plugin=(-DTORCH_ENV_PLUGIN=OFF) first_time=()
    $unprivileged || copy_slurm_headers
    if [[ ${TORCH_ENV_SLURM:-} && ! -f $TORCH_ENV_SLURM/include/slurm/spank.h ]]; then
        echo "${0##*/}: TORCH_ENV_SLURM must be the prefix of a Slurm, with include/slurm/spank.h" >&2
        return 1
    fi
    for headers in /usr/include "$build_dir/slurm-include" ${TORCH_ENV_SLURM:+"$TORCH_ENV_SLURM/include"}; do
        if [[ -f $headers/slurm/spank.h ]]; then
            plugin=(-DTORCH_ENV_PLUGIN=ON -DSLURM_INCLUDE_DIR="$(realpath "$headers")")
        fi
    done
    [[ -f $build_dir/CMakeCache.txt ]] || first_time=(-G Ninja)
    cmake -S "$checkout" -B "$build_dir" --log-level=WARNING "${first_time[@]}" -DTORCH_ENV_WERROR=ON \
        "${plugin[@]}" "$@"
}

compile() {
    cmake --build "$build_dir" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" "$@"
}

build() {
    configure "$@"
    compile --target all
}

# Makes the assets that are given while it compiles. The pipe carries nothing: unlike `&`, it lets Ctrl-C end both.
compile_and_fetch() {
    # shellcheck disable=SC2260
    "${python[@]}" -m support.assets "$@" >/dev/null | compile --target all
}

# Prints the comment at the top of the running script.
usage() {
    sed -n '2,/^[^#]/s/^# \?//p' "$0"
}
