# shellcheck shell=bash
# Sourced by the other scripts: installs missing dependencies, announcing each install first.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
environment=${XDG_CACHE_HOME:-$HOME/.cache}/reins/$(sed -n 's/^torch==/torch-/p' "$root/packaging/requirements-build.txt")

say() { printf 'reins: %s\n' "$*" >&2; }

# install_debian PACKAGE...
install_debian() {
    if ! command -v dpkg-query >/dev/null; then
        say "This is not Debian, so nothing is installed. The build needs the equivalents of: $*"
        return
    fi
    local package missing=() as_root=()
    for package in "$@"; do
        [[ $(dpkg-query -W -f='${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    ((EUID == 0)) || as_root=(sudo)
    say "Installing with ${as_root[*]:+sudo }apt-get: ${missing[*]}"
    # One broken package source fails the update, but the install may still succeed.
    "${as_root[@]}" apt-get update -qq >&2 || true
    if ! "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2; then
        say "That failed. As root, run: apt-get update && apt-get install ${missing[*]}"
        exit 1
    fi
}

# install_python NAME DESCRIPTION installs requirements-NAME.txt into the private environment.
install_python() {
    local wanted=$root/packaging/requirements-$1.txt installed=$environment/installed-$1.txt python=python3
    cmp -s "$wanted" "$installed" && return
    say "Installing $2 into $environment"
    [[ -x /usr/bin/python3 ]] && python=/usr/bin/python3
    [[ -x $environment/bin/pip ]] || "$python" -m venv "$environment"
    "$environment/bin/pip" install --disable-pip-version-check --no-compile -r "$wanted" >&2
    cp "$wanted" "$installed"
}

# For the tests of remote runs. Installing openssh-server would start a service that listens on the network,
# so where there is no sshd the package is only unpacked.
install_sshd() {
    local unpacked=${XDG_CACHE_HOME:-$HOME/.cache}/reins/sshd
    install_debian openssh-client libnss-wrapper libwrap0
    [[ -x /usr/sbin/sshd || -x $unpacked/usr/sbin/sshd ]] && return
    command -v dpkg-deb >/dev/null || return 0
    say "Unpacking openssh-server into $unpacked"
    mkdir -p "$unpacked"
    if ! (cd "$unpacked" && apt-get download -qq openssh-server >&2); then
        say "That failed. As root, run: apt-get update"
        exit 1
    fi
    dpkg-deb -x "$unpacked"/openssh-server_*.deb "$unpacked"
    rm "$unpacked"/openssh-server_*.deb
}

# install_for_build PRESET
install_for_build() {
    local packages=(ca-certificates ccache cmake g++ ninja-build pkg-config python3-venv libcli11-dev libcsv-dev
        libcurl4-openssl-dev libdw-dev libfmt-dev libgloo-dev libisal-dev libpcre2-dev libprotozero-dev libssl-dev
        libutf8proc-dev libsimdjson-dev libsqlite3-dev libyaml-cpp-dev libzip-dev nlohmann-json3-dev zlib1g-dev)
    [[ $1 == backend ]] || packages+=(fonts-inter libcpp-httplib-dev libgl-dev libqcustomplot-dev openssh-client
        qt6-base-dev qt6-qpa-plugins)
    install_debian "${packages[@]}"
    [[ $1 != window ]] || return 0
    install_python arrow "Arrow, for Parquet files (about 200 MB)"
    [[ -n ${REINS_LIBTORCH:-} ]] || install_python build "LibTorch with its CUDA libraries (about 5 GB)"
    install_python math "math-verify, for the math reward"
}

# Compiling a file that includes LibTorch's headers needs up to 2 GB.
build_jobs() {
    local by_memory
    by_memory=$(awk '/^MemAvailable:/ { print int($2 / 2000000) }' /proc/meminfo)
    echo "${CMAKE_BUILD_PARALLEL_LEVEL:-$((by_memory < 1 ? 1 : by_memory < $(nproc) ? by_memory : $(nproc)))}"
}
