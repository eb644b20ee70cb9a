#!/bin/sh
# The steps of the demo. With the provider installed, run them in a copy of this folder:
#
#   aksfleet-emulator -- ./walkthrough.sh [terraform|tofu]
set -eu

cli=${1:-terraform}
: "${AKSFLEET_EMULATOR_URL:?this script approves its own changes, so it runs only under aksfleet-emulator}"
export CHECKPOINT_DISABLE=1 TF_IN_AUTOMATION=1 TF_INPUT=0

step() {
  printf '\n==> %s\n' "$1"
  shift
  printf '$ %s %s\n' "$cli" "$*"
  "$cli" "$@"
}

step "Find the provider" init
step "Build a fleet with a hub, six members and a namespace" apply -auto-approve
next=-var=kubernetes_version=1.34
step "Ask for 1.34, and see each cluster's way there" plan "$next" -out=demo.tfplan
step "Upgrade the canaries, and stop at the gate" apply demo.tfplan
step "Print the report" output -raw report
step "Approve the gates, and finish both hops" apply -auto-approve "$next" -var=approved=true
step "Plan again: nothing is left to do" plan -detailed-exitcode "$next" -var=approved=true
step "Remove it all" destroy -auto-approve "$next" -var=approved=true
printf '\n==> The demo is complete.\n'
