#!/usr/bin/env bash
# Installs what is missing, builds and runs the tests, two at a time. Usage: test.sh [--quick] [CTEST FLAGS]
# --quick skips the slow tests. Example: test.sh --quick -R formats
set -euo pipefail
# shellcheck source=packaging/install.sh
source "$(dirname "$0")/install.sh"

selection=()
for argument; do
    if [[ $argument == --quick ]]; then selection+=(--label-regex '^quick$'); else selection+=("$argument"); fi
done

preset=${REINS_PRESET:-default}
"$root/packaging/build.sh" "$preset"
# The reference implementations need the torch package even if REINS_LIBTORCH names another LibTorch.
install_python build "PyTorch (about 5 GB)"
install_python test "transformers and pytest"
install_debian dbus-daemon # for desktop notifications on a private bus
install_debian bubblewrap # for the code reward and the Python tool
install_debian iproute2 # for a job in two network namespaces
install_debian patchelf # for the GPU bundle
install_debian chromium-headless-shell # to open the report
install_debian appstream desktop-file-utils man-db zsh # to check the packages' contents
install_sshd
cd "$root"
cmake --build --preset "$preset" --parallel "$(build_jobs)"
ctest --preset "$preset" --parallel 2 "${selection[@]}"
