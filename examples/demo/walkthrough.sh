#!/bin/sh
# The steps of the demo. With the provider installed, run them in a copy of this folder:
#
#   aksfleet-emulator -- ./walkthrough.sh [terraform|tofu]
set -eu

cli=${1:-terraform}
: "${AKSFLEET_EMULATOR_URL:?this script approves its own changes, so it runs only under aksfleet-emulator}"
export CHECKPOINT_DISABLE=1 TF_IN_AUTOMATION=1 TF_INPUT=0 TF_CLI_ARGS=-no-color

say() {
  printf '\n==> %s\n' "$1"
  shift
  [ $# -eq 0 ] || printf '    %s\n' "$@"
}

# Runs the CLI, and shows the lines that match a pattern. A command that fails is shown whole.
run() {
  pattern=$1
  shift
  printf '$ %s %s\n' "$cli" "$*"
  "$cli" "$@" >step.log 2>&1 || { cat step.log && exit 1; }
  sed -nE "/$pattern/s/^ */  /p" step.log
}

# Changes the configuration, as a commit would.
commit() {
  printf '%s\n' "$@" >terraform.tfvars
  printf '$ cat terraform.tfvars\n'
  sed 's/^/  /' terraform.tfvars
}

status() {
  "$cli" output -raw status | sed 's/^ */  /'
}

say "Build a fleet of six clusters, which all run Kubernetes 1.32." \
  "Two are canaries, and a gate stands before the four in production." \
  "Nothing here reaches Azure: an emulator plays its part."
run '^- Installed ' init
run '^Apply complete' apply -auto-approve

say "Ask for 1.34. AKS takes one minor version at a time, so that is two hops." \
  "The plan shows each cluster's way, and the apply can reach no other."
commit 'kubernetes_version = "1.34"'
run ' -> 1\.34, stage |^Plan:' plan -out=demo.tfplan

say "Apply that plan. The canaries take the first hop, and production waits."
run '^Apply complete' apply demo.tfplan
status

say "Approve 1.33. Production follows, and then the canaries take the second hop." \
  "An approval counts for one hop, so production waits again."
commit 'kubernetes_version = "1.34"' 'approved = ["1.33"]'
run '^Apply complete' apply -auto-approve
status

say "Approve 1.34 too, and print the report that a pipeline would post."
commit 'kubernetes_version = "1.34"' 'approved = ["1.33", "1.34"]'
run '^Apply complete' apply -auto-approve
run '^(##|\|) ' output -raw report

say "Nothing is left to do, so remove it all."
run '^No changes' plan -detailed-exitcode
run '^Destroy complete' destroy -auto-approve

say "The demo is complete. Its configuration is in examples/demo."
