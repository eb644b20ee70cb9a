name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
      - run: rustup toolchain install 1.95 --profile default && rustup default 1.95
      - run: sudo apt-get update && sudo apt-get install --yes musl-tools
      - run: rustup target add x86_64-unknown-linux-musl
      - run: make lint
      # A test runs the static provider in an empty root folder, which takes a user namespace.
      - run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      # ../shared is not in the repository. The tests that need it say that they are skipped, and
      # any other skip fails, since GitHub sets CI=true.
      - run: make test-all
        env:
          AKSFLEET_TEST_WITHOUT_REFERENCE: "true"
