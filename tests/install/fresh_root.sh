#!/usr/bin/env bash
# Tries the README's commands and the packages in fresh Debian 12 roots. It needs root, and is not part of CI.
set -euo pipefail

usage() {
    cat >&2 <<'END'
Usage: fresh_root.sh [FLAG...] WORK [STAGE...] [-- ARGUMENTS OF test.sh]

WORK is a folder for the roots and the packages. Its root `base` is made once, and copied for the others.
The stages, by default all:
  run       clones this checkout's HEAD into a new root, and runs packaging/run.sh
  test      runs packaging/test.sh there
  package   runs packaging/package.sh there, and leaves the packages in WORK/packages
  deb       installs the .deb in a new root, and trains one step as an ordinary user
  archive   unpacks the archive in a new root, and trains one step as an ordinary user
`base` alone only makes the base.

  --preset NAME       what is trained, in place of sentiment
  --ccache DIR        shares this compiler cache with the build
  --environment DIR   lends this private environment, read-only, in place of fetching LibTorch for each root

DEBIAN_MIRROR names a mirror. The proxy, pip, hub, ccache and certificate variables are passed on.
REINS_PRESET=ci builds with warnings as errors, and so can use a compiler cache that .ci/run has filled.
END
    exit 2
}

say() { printf '\n== %s\n' "$*" >&2; }
refuse() {
    echo "fresh_root.sh: $*" >&2
    exit 2
}

checkout=$(cd "$(dirname "$0")/../.." && pwd)
preset=sentiment ccache='' lent='' words=()
while (($#)) && [[ $1 != -- ]]; do
    case $1 in
        --preset) preset=${2:?} && shift ;;
        --ccache) ccache=$(realpath -e "${2:?}") && shift ;;
        --environment) lent=$(realpath -e "${2:?}") && shift ;;
        -*) usage ;;
        *) words+=("$1") ;;
    esac
    shift
done
test_arguments=("${@:2}")
((${#words[@]})) || usage
stages=("${words[@]:1}")
((${#stages[@]})) || stages=(run test package deb archive)
for stage in "${stages[@]}"; do
    [[ $stage =~ ^(base|run|test|package|deb|archive)$ ]] || usage
done
((EUID == 0)) || refuse "debootstrap and chroot need root."
work=$(realpath -m "${words[0]}")
if [[ ! -e $work/.fresh-roots ]]; then
    [[ -z $(ls -A "$work" 2>/dev/null) ]] || refuse "$work holds other files. Give a new or empty folder."
    mkdir -p "$work"
    touch "$work/.fresh-roots"
fi

# Mounts exist only in the namespaces of `inside`, so there is none here to delete through. This makes sure.
remove() {
    if findmnt --list --noheadings --output TARGET | grep -F "$work/" >&2; then
        refuse "These are mounted inside $work, so nothing is removed."
    fi
    rm -rf --one-file-system "${work:?}/$1"
}

make_base() {
    [[ -e $work/base/.complete ]] && return
    command -v debootstrap >/dev/null || refuse "Install debootstrap."
    say "Making the base"
    remove base
    unshare --mount --propagation private debootstrap --variant=minbase --include=ca-certificates \
        bookworm "$work/base" ${DEBIAN_MIRROR:+"$DEBIAN_MIRROR"} >"$work/debootstrap.log"
    touch "$work/base/.complete"
}

# new_root NAME copies the base, and gives it this machine's way to the network.
new_root() {
    local root=$work/$1 file
    remove "$1"
    cp -a --reflink=auto "$work/base" "$root"
    for file in /etc/hosts /etc/resolv.conf /etc/pip.conf; do
        [[ ! -e $file ]] || cp -L --remove-destination "$file" "$root$file"
    done
    apt-config dump | sed -nE '/^Acquire::(https?::|Check-)/p' >"$root/etc/apt/apt.conf.d/90outside"
    inside "$1" root -- useradd --create-home trial
}

# inside ROOT USER [ro|rw FOLDER PLACE]... -- COMMAND... runs it in mount and process namespaces of its own.
inside() {
    local root=$work/$1 user=$2 home=/home/$2 name value passed=()
    shift 2
    [[ $user != root ]] || home=/root
    mkdir -p "$root/outside"
    for name in $(compgen -e); do
        [[ ${name^^} =~ ^(PIP_|HF_|CCACHE_|SSL_CERT_|CMAKE_BUILD_PARALLEL|OMP_|REINS_PRESET$)|_PROXY$|_CA_BUNDLE$ ]] || continue
        value=${!name}
        # A file is copied in, as a bundle of certificates must be. Other paths mean nothing there.
        if [[ $value == /* && -f $value ]]; then
            install -m 644 "$value" "$root/outside/$name"
            passed+=("$name=/outside/$name")
        elif [[ $value != /* ]]; then
            passed+=("$name=$value")
        fi
    done
    local mounts=()
    while [[ $1 != -- ]]; do
        mounts+=("$1")
        shift
    done
    # shellcheck disable=SC2016
    unshare --mount --propagation private --pid --fork --kill-child bash -euc '
        root=$1 && shift
        mount -t proc proc "$root/proc"
        mount -t sysfs -o ro sysfs "$root/sys"
        mount --rbind /dev "$root/dev"
        mount -t tmpfs tmpfs "$root/dev/shm"
        for (( ; $# > 0; )); do
            [[ $1 != -- ]] || break
            mkdir -p "$root$3"
            mount --bind -o "$1" "$2" "$root$3"
            shift 3
        done
        shift
        # As process 1, this shell collects the orphans.
        chroot "$root" "$@" || exit' - "$root" "${mounts[@]}" -- \
        setpriv --reuid "$user" --regid "$user" --init-groups \
        env -i --chdir="$home" HOME="$home" LANG=C.UTF-8 PATH=/usr/sbin:/usr/bin:/sbin:/bin "${passed[@]}" "${@:2}"
}

apt_install() {
    local root=$1
    shift
    inside "$root" root -- apt-get update -qq
    inside "$root" root -- env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "$@" >"$work/$root-apt.log"
}

# The clone has this checkout's path and .ci/run's base folder, so that a shared compiler cache knows its files.
in_clone() {
    local mounts=()
    [[ -d $work/source$checkout ]] || refuse "There is no clone yet. Begin with the stage run."
    [[ -z $ccache ]] || mounts+=(rw "$ccache" /root/.cache/ccache)
    [[ -z $lent ]] || mounts+=(ro "$lent" "/root/.cache/reins/${lent##*/}")
    inside source root "${mounts[@]}" -- env --chdir="$checkout" CCACHE_BASEDIR="$checkout" "$@"
}

stage_run() {
    new_root source
    apt_install source git
    git init --quiet --bare --initial-branch=main "$work/source/srv/reins.git"
    git -C "$checkout" push --quiet "$work/source/srv/reins.git" HEAD:refs/heads/main
    inside source root -- git clone --quiet file:///srv/reins.git "$checkout"
    in_clone packaging/run.sh "$preset"
}

stage_test() { in_clone packaging/test.sh "${test_arguments[@]}"; }

stage_package() {
    in_clone packaging/package.sh "${REINS_PRESET:-default}"
    remove packages
    cp -r "$work/source$checkout/build/packages" "$work/packages"
}

# try_installed ROOT REINS, in a root that has never held a checkout.
try_installed() {
    local root=$1 reins=$2 mounts=() refusal
    if refusal=$(inside "$root" trial -- "$reins" check offline 2>&1); then
        refuse "reins check passed with no LibTorch."
    fi
    grep -F 'reins setup' <<<"$refusal"
    if [[ -n $lent ]]; then
        inside "$root" trial -- mkdir -p .cache/reins
        mounts=(ro "$lent" "/home/trial/.cache/reins/${lent##*/}")
    else
        apt_install "$root" python3-venv
    fi
    inside "$root" trial "${mounts[@]}" -- "$reins" setup
    inside "$root" trial "${mounts[@]}" -- "$reins" doctor
    inside "$root" trial "${mounts[@]}" -- "$reins" train "$preset" --out first --set steps=1 --set data.eval=null
    inside "$root" trial -- "$reins" status first --json | grep -F '"state":"finished"'
}

stage_deb() {
    new_root deb
    cp "$work"/packages/reins_*.deb "$work/deb/tmp/reins.deb"
    apt_install deb /tmp/reins.deb
    # With no LibTorch, the window must still be open when its time is up.
    local status=0
    inside deb trial -- env QT_QPA_PLATFORM=offscreen timeout 5 reins-gui || status=$?
    ((status == 124)) || refuse "The window ended with status $status."
    try_installed deb reins
}

stage_archive() {
    new_root archive
    install -m 644 "$work"/packages/reins-backend-*.tar.gz "$work/archive/tmp/reins.tar.gz"
    inside archive trial -- mkdir 'any place'
    inside archive trial -- tar -xf /tmp/reins.tar.gz -C 'any place' --strip-components=1
    try_installed archive '/home/trial/any place/bin/reins'
}

make_base
for stage in "${stages[@]}"; do
    [[ $stage != base ]] || continue
    say "Stage $stage"
    "stage_$stage"
done
say "Passed: ${stages[*]}"
