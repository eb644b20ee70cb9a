#!/usr/bin/env bash
# Runs the tests. With `every-cli`, each acceptance test also runs once on each real CLI.
set -eu
cd "$(dirname "$0")/.."

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# An acceptance test spends much of its time in the provider's pauses, so it needs no whole core.
RUST_TEST_THREADS=${RUST_TEST_THREADS:-$((4 * $(getconf _NPROCESSORS_ONLN)))}
export RUST_TEST_THREADS AKSFLEET_TEST_IN_PROCESS_LOG=$work/in-process
: >"$AKSFLEET_TEST_IN_PROCESS_LOG"

status=0
cargo_test=(cargo test --locked --workspace --no-fail-fast)
on_hub=(hub::)
elsewhere=(--skip hub::)

# The tests on a hub take turns and mostly wait, so they run beside the others.
run() {
  "${cargo_test[@]}" "$@" -- "${on_hub[@]}" >"$work/hub" 2>&1 &
  "${cargo_test[@]}" "$@" -- "${elsewhere[@]}" || status=1
  wait $! || status=1
  cat "$work/hub"
}

is_installed() {
  command -v "$1" >/dev/null && return
  echo "SKIPPED the acceptance tests on $1, which is not installed."
  [ "${CI:-}" != true ] || status=1
  return 1
}

"${cargo_test[@]}" --no-run
if [ "${1:-}" != every-cli ]; then
  run
  exit $status
fi

unset AKSFLEET_TEST_CLI
run
RUST_TEST_THREADS=2 "${cargo_test[@]}" --test cdktf -- --ignored || status=1
if is_installed tofu; then
  echo "Testing with tofu and, as on a fork, without the reference."
  AKSFLEET_TEST_CLI=tofu AKSFLEET_TEST_WITHOUT_REFERENCE=true run --test acceptance
fi
# shellcheck disable=SC2207 # A test's name has no spaces.
if is_installed terraform; then
  echo "Testing with terraform what has run in process."
  on_hub=(--exact $(grep hub:: "$AKSFLEET_TEST_IN_PROCESS_LOG"))
  elsewhere=(--exact $(grep -v hub:: "$AKSFLEET_TEST_IN_PROCESS_LOG"))
  AKSFLEET_TEST_CLI=terraform run --test acceptance
fi
exit $status
