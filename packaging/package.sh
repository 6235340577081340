#!/usr/bin/env bash
# Builds Reins, and makes the .deb and the archive for servers in build/packages.
# Usage: package.sh [PRESET]. `backend` makes only the archive, and `window` a .deb that cannot train.
set -euo pipefail
# shellcheck source=packaging/install.sh
source "$(dirname "$0")/install.sh"

preset=${1:-default}
case $preset in
    default | ci) folder=build generators='DEB;TGZ' ;;
    backend) folder=build-backend generators=TGZ ;;
    window) folder=build-window generators=DEB ;;
    *)
        say "Usage: $0 [default | ci | backend | window]"
        exit 2
        ;;
esac

"$root/packaging/build.sh" "$preset"
install_debian dpkg-dev file patchelf xz-utils
cd "$root/$folder"
rm -rf packages
umask 022
cpack -G "$generators" >&2
rm -r packages/_CPack_Packages
ls "$PWD"/packages/*
