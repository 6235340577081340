#!/usr/bin/env bash
# Runs a benchmark. Its last line is a JSON object of results. Usage: run.sh NAME [FLAGS]
set -euo pipefail
# shellcheck source=packaging/install.sh
source "$(dirname "$0")/../../packaging/install.sh"

benchmark=$root/tests/bench/${1:-}.py
[[ -f $benchmark ]] || benchmark=${benchmark%.py}/main.py
if [[ ! -f $benchmark ]]; then
    say "Usage: $0 NAME, where NAME is one of: $(basename -s .py -a "$root"/tests/bench/*.py | xargs) trl"
    exit 2
fi
"$root/packaging/build.sh" "${REINS_PRESET:-default}"
[[ $1 != launches ]] || cmake --build "$root/build" --parallel "$(build_jobs)" --target simulated_gpu >&2
install_python build "PyTorch (about 5 GB)"
install_python test "transformers and pytest"
PYTHONPATH=$root/tests exec "$environment/bin/python" -B "$benchmark" "${@:2}"
