#!/usr/bin/env bash
# Builds Reins, opens the window and starts the sentiment preset. With no display it runs in the terminal.
# Usage: run.sh [CONFIG]
set -euo pipefail
here=$(dirname "$0")
config=${1:-sentiment}

"$here/build.sh" "${REINS_PRESET:-default}"
if [[ -n ${DISPLAY:-}${WAYLAND_DISPLAY:-} ]]; then
    exec "$here/../build/bin/reins-gui" --start "$config"
fi
echo "reins: There is no display, so progress is shown in this terminal. Ctrl-C saves and stops the run." >&2
exec "$here/../build/bin/reins" train "$config"
