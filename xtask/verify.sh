#!/bin/sh
# Checks oxtorus on this host's GPU. It needs only the NVIDIA driver.
set -eu
cd "$(dirname "$0")"
export OXTORUS_SHARED="${OXTORUS_SHARED:-$PWD/shared}"

# Runs the tests that need a card, one at a time since some measure its memory.
card_tests() {
    failed=0
    for binary in tests/*; do
        ${wrapper:-} "$binary" --ignored --test-threads 1 --nocapture "$@" || failed=1
    done
    return $failed
}

task=${1:-check}
[ $# -eq 0 ] || shift
case $task in
check)
    ./oxtorus selftest
    card_tests --skip soak --skip sanitizer "$@"
    ;;
soak)
    card_tests soak
    ;;
sanitize)
    [ $# -gt 0 ] || set -- memcheck racecheck
    for tool in "$@"; do
        wrapper="compute-sanitizer --error-exitcode 1 --require-cuda-init no --tool $tool"
        card_tests sanitizer
    done
    ;;
bench)
    ./oxtorus bench "$@"
    ;;
*)
    echo "Usage: run.sh [check [FILTER...] | soak | sanitize [TOOL...] | bench [OPTION...]]" >&2
    exit 2
    ;;
esac
