#!/usr/bin/env bash
# Bundles the system libraries that an installed backend needs, except glibc, and writes its README.
# Usage: carry_libraries.sh PREFIX VERSION LIBTORCH_VERSION. It asks dpkg which package owns each library.
set -euo pipefail
shopt -s inherit_errexit
prefix=$1 version=$2 torch=$3
libraries=$prefix/lib/reins
licences=$prefix/share/doc/reins/licences
mkdir -p "$libraries/runtime" "$licences"

# dpkg may record a file under /lib or under /usr/lib, which are the same folder.
owner_of() {
    local file
    file=$(realpath "$1")
    { dpkg-query --search "$file" 2>/dev/null || dpkg-query --search "${file#/usr}"; } | sed -n '$s/: .*//p'
}

# LibTorch and Arrow are "not found" here, so they are not bundled.
mapfile -t needed < <(env -u LD_LIBRARY_PATH ldd "$prefix"/bin/* | awk '$2 == "=>" && $3 ~ /^\// { print $3 }' | sort -u)
for file in "${needed[@]}"; do
    owner=$(owner_of "$file")
    package=${owner%%:*}
    case $package in
        libc6) continue ;;
        libstdc++6 | libgcc-s1) folder=$libraries/runtime ;;
        *) folder=$libraries ;;
    esac
    install -m 644 "$file" "$folder/"
    install -m 644 "/usr/share/doc/$package/copyright" "$licences/$package.txt"
    dpkg-query --show --showformat="${file##*/}"'\t${Package}\t${source:Package} ${source:Version}\n' "$owner"
done >"$licences/SOURCES.tsv"
cp -rL /usr/share/common-licenses "$licences/"

# An RPATH, unlike a RUNPATH, also applies to transitive dependencies, and precedes LD_LIBRARY_PATH.
# shellcheck disable=SC2016
patchelf --force-rpath --set-rpath '$ORIGIN/../lib/reins:$ORIGIN/../lib/reins/runtime' "$prefix"/bin/*

# newest NAME FILE... prints the highest symbol version NAME_X.Y that the files require.
newest() {
    readelf --version-info "${@:2}" | sed -nE "s/.*Name: $1_([0-9.]+) +Flags.*/\1/p" | sort -V | tail -n 1
}
own=("$prefix"/bin/* "$libraries"/*.so*)
glibc=$(newest GLIBC "${own[@]}" "$libraries"/runtime/*)

cat >"$prefix/README.txt" <<END
Reins $version, without its window. It needs no root, and this folder may be anywhere.

It runs on glibc $glibc or later; \`ldd --version\` shows yours.
With the folder lib/reins/runtime removed, it uses the system's C++ runtime, which must have
GLIBCXX_$(newest GLIBCXX "${own[@]}"). It then runs on glibc $(newest GLIBC "${own[@]}") or later.

    bin/reins setup     # finds or fetches LibTorch $torch, about 5 GB; with --cpu, 1.2 GB
    bin/reins doctor
    bin/reins train offline

See share/doc/reins/docs/start/install.md for more.

Reins is under the GNU General Public License, version 3 or later: share/doc/reins/LICENSE.
Apart from Reins's own libreins-cuda.so, the files in lib/reins are Debian's, unchanged.
share/doc/reins/licences has their licences, and SOURCES.tsv there names the Debian source package of each.
END
echo "The archive runs on glibc $glibc or later." >&2
