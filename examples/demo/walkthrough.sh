#!/bin/sh
# The steps of the demo. With the provider installed, run them in a copy of this folder:
#
#   aksfleet-emulator --scenario scenario.toml -- ./walkthrough.sh [terraform|tofu]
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

say "Build a fleet of 30 clusters in three rings, which all run Kubernetes 1.31." \
  "A gate with a health check stands before staging, and another before production." \
  "Nothing here reaches Azure: an emulator plays its part."
run '^- Installed ' init
run '^Apply complete' apply -auto-approve

say "Ask for 1.34, in the only commit. AKS takes one minor version at a time." \
  "The plan checks quota, subnets and locks, and shows each cluster's way, such as these."
echo 'kubernetes_version = "1.34"' >terraform.tfvars
printf '$ cat terraform.tfvars\n  %s\n' "$(cat terraform.tfvars)"
run '-01" +=.* -> 1\.34, stage |^Plan:' plan

say "From here on, a schedule applies, and nobody watches." \
  "Each apply follows the run for a while, and opens a gate once the clusters before it have stayed healthy."
printf '$ %s apply -auto-approve\n' "$cli"
for job in $(seq 30); do
  "$cli" apply -auto-approve >step.log 2>&1 || { cat step.log && exit 1; }
  state=$("$cli" output -raw state)
  printf '  Job %s: %s, with %s\n' "$job" "$state" "$("$cli" output -raw versions)"
  [ "$state" != Completed ] || break
done

say "Print the report that the pipeline would post."
run '^(##|\|) ' output -raw report

say "Nothing is left to do, so remove it all."
run '^No changes' plan -detailed-exitcode
run '^Destroy complete' destroy -auto-approve

say "The demo is complete. Its configuration is in examples/demo."
