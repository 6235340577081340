#!/usr/bin/env bash
# run.sh [SECONDS] [TARGET]: fuzzes each parser, or one, under AddressSanitizer and UndefinedBehaviorSanitizer.
set -euo pipefail
# shellcheck source=packaging/install.sh
source "$(dirname "$0")/../../packaging/install.sh"
cd "$root"

seconds=${1:-60}
targets=(tests/fuzz/seeds/*)
[[ -z ${2:-} ]] || targets=("tests/fuzz/seeds/$2")
if [[ ! $seconds =~ ^[1-9][0-9]*$ || ! -d ${targets[0]} ]]; then
    say "Give a number of seconds, and perhaps one of: $(cd tests/fuzz/seeds && echo *)"
    exit 2
fi

REINS_LIBTORCH=unused install_for_build backend
install_debian clang libclang-rt-dev llvm
cmake --preset fuzz --log-level=WARNING
cmake --build build-fuzz --target reins-fuzz --parallel "$(build_jobs)"

export UBSAN_OPTIONS=print_stacktrace=1 ASAN_OPTIONS=malloc_context_size=6:quarantine_size_mb=32
status=0
for seeds in "${targets[@]}"; do
    target=${seeds##*/}
    work=build-fuzz/runs/$target
    mkdir -p "$work/corpus"
    # New inputs go into the first folder, and the others are only read.
    arguments=("$work/corpus" "$seeds")
    [[ $target != torch_weights ]] || arguments+=(tests/formats/weights)
    [[ $target != chat_template || ! -d ../shared/data/chat_templates ]] || arguments+=(../shared/data/chat_templates)
    [[ ! -f tests/fuzz/words/$target.dict ]] || arguments+=("-dict=tests/fuzz/words/$target.dict")
    if REINS_FUZZ_TARGET=$target build-fuzz/bin/reins-fuzz "${arguments[@]}" \
        -max_total_time="$seconds" -max_len=8192 -timeout=10 -rss_limit_mb=2048 -malloc_limit_mb=256 \
        -entropic_scale_per_exec_time=1 -artifact_prefix="$work/" &>"$work/log"; then
        say "$target: no finding. $(grep '^Done ' "$work/log")"
    else
        say "$target: a finding. $work/log has the report, and the name of the input."
        status=1
    fi
done
exit $status
