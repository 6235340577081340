#!/usr/bin/env bash
# Installs what is missing and builds the programs into build/bin.
# Usage: build.sh [PRESET]. `backend` builds into build-backend/bin, with no Qt, and `window` into
# build-window/bin, with no LibTorch.
set -euo pipefail
# shellcheck source=packaging/install.sh
source "$(dirname "$0")/install.sh"

preset=${1:-default}
targets=(reins reins-rank reins-gui)
case $preset in
    default | ci) ;;
    backend) targets=(reins reins-rank) ;;
    window) targets=(reins reins-gui) ;;
    *)
        say "Usage: $0 [default | ci | backend | window]"
        exit 2
        ;;
esac

install_for_build "$preset"
cd "$root"
cmake --preset "$preset" -DREINS_LIBTORCH="${REINS_LIBTORCH:-}" --log-level=WARNING >/dev/null
cmake --build --preset "$preset" --parallel "$(build_jobs)" --target "${targets[@]}" >&2
