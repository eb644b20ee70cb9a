#!/bin/sh
# Runs the tests. With `every-cli`, each acceptance test also runs once on each real CLI.
set -eu
cd "$(dirname "$0")/.."

# An acceptance test spends much of its time in the provider's pauses, so it needs no whole core.
RUST_TEST_THREADS=${RUST_TEST_THREADS:-$((4 * $(getconf _NPROCESSORS_ONLN)))}
AKSFLEET_TEST_IN_PROCESS_LOG=$(mktemp)
export RUST_TEST_THREADS AKSFLEET_TEST_IN_PROCESS_LOG
trap 'rm -f "$AKSFLEET_TEST_IN_PROCESS_LOG"' EXIT

status=0
run() {
  cargo test --locked --workspace --no-fail-fast "$@" || status=1
}

is_installed() {
  command -v "$1" >/dev/null && return
  echo "SKIPPED the acceptance tests on $1, which is not installed."
  [ "${CI:-}" != true ] || status=1
  return 1
}

if [ "${1:-}" != every-cli ]; then
  run
  exit $status
fi

unset AKSFLEET_TEST_CLI
run
RUST_TEST_THREADS=2 cargo test --locked --workspace --test cdktf -- --ignored || status=1
if is_installed terraform; then
  echo "Testing with terraform what has run in process."
  export AKSFLEET_TEST_CLI=terraform
  # shellcheck disable=SC2046 # Each name is an argument.
  run --test acceptance -- --exact $(sort -u "$AKSFLEET_TEST_IN_PROCESS_LOG")
fi
if is_installed tofu; then
  echo "Testing with tofu and, as on a fork, without the reference."
  export AKSFLEET_TEST_CLI=tofu AKSFLEET_TEST_WITHOUT_REFERENCE=true
  run --test acceptance
fi
exit $status
