#!/bin/sh
# The steps of the hub's demo. With the provider installed, run them in a copy of this folder:
#
#   aksfleet-emulator --hub --scenario scenario.toml -- ./walkthrough.sh [terraform|tofu]
set -eu

cli=${1:-terraform}
: "${AKSFLEET_EMULATOR_URL:?this script approves its own changes, so it runs only under aksfleet-emulator}"
export CHECKPOINT_DISABLE=1 TF_IN_AUTOMATION=1 TF_INPUT=0 TF_CLI_ARGS=-no-color

# Tells a step, and shows the CLI's verdicts on it. A command that ends otherwise is shown whole.
step() {
  printf '\n==> %s\n' "$1"
  expected=$2 code=0
  shift 2
  printf '$ %s %s\n' "$cli" "$*"
  "$cli" "$@" >step.log 2>&1 || code=$?
  [ "$code" -eq "$expected" ] || { cat step.log && exit 1; }
  sed -nE '/^(Warning: The placement|Error:|These |- [a-z, ]+: its|status = |.* complete!)/s/^/  /p' step.log
}

"$cli" init >step.log 2>&1 || { cat step.log && exit 1; }
step "Build a fleet of four clusters, and place the shop on those in Europe." 0 apply -auto-approve
step "Plan a move to America. The plan names who gains and who loses." 0 plan -var region=america -out=move
step "Apply that plan. It waits until the shop is available." 0 apply move
step "Misspell the region. No cluster would have the shop, so the plan fails." 1 plan -var region=amercia
step "Destroy it all. A destroy of the placement takes nothing off the clusters." 0 destroy -var region=america -auto-approve
printf '\n==> The demo is complete. Its configuration is in examples/demo-hub.\n'
