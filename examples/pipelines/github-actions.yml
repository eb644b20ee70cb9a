# Copy this to .github/workflows/. docs/guides/pipelines.md explains it, and lists the roles.
name: fleet

on:
  pull_request:
  push:
    branches: [main]
  schedule:
    - cron: "7 * * * *"

permissions:
  contents: read
  id-token: write

env:
  ARM_USE_OIDC: "true"
  ARM_TENANT_ID: ${{ vars.AZURE_TENANT_ID }}
  ARM_SUBSCRIPTION_ID: ${{ vars.AZURE_SUBSCRIPTION_ID }}
  TF_IN_AUTOMATION: "1"
  TF_INPUT: "0"

jobs:
  # A pull request takes no lock and joins no queue, so it can hold up no apply.
  plan:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    env:
      ARM_CLIENT_ID: ${{ vars.AZURE_PLAN_CLIENT_ID }}
    steps:
      - uses: actions/checkout@v5
      - uses: hashicorp/setup-terraform@v3
        with:
          terraform_wrapper: false
      - name: Plan
        run: |
          terraform init
          terraform plan -lock=false -out=plan
      - name: Summarize
        run: |
          terraform show -json plan >plan.json
          jq -r '(.planned_values.outputs.planned.value // "The warnings of the plan name its clusters."),
            (.prior_state.values.outputs.report.value // empty | "# Before this change\n\n" + .)' \
            plan.json >>"$GITHUB_STEP_SUMMARY"

  apply:
    if: github.event_name != 'pull_request'
    runs-on: ubuntu-latest
    # A merge interrupts the apply under way, so that a pause lands at once. The run goes on meanwhile.
    concurrency:
      group: fleet-apply
      cancel-in-progress: ${{ github.event_name == 'push' }}
    env:
      ARM_CLIENT_ID: ${{ vars.AZURE_APPLY_CLIENT_ID }}
    steps:
      # Always the newest commit: a job that takes a merge's place in the queue then applies that
      # merge, and a job that is run again applies no old one.
      - uses: actions/checkout@v5
        with:
          ref: main
      # The wrapper would keep a cancel from reaching Terraform.
      - uses: hashicorp/setup-terraform@v3
        with:
          terraform_wrapper: false
      # With exec, the runner's interrupt reaches Terraform, which saves its state and unlocks it.
      - name: Apply
        run: |
          terraform init
          exec terraform apply -auto-approve -lock-timeout=5m
      # An apply that fails leaves its outputs as they were.
      - name: Refresh
        if: failure()
        run: |
          exec terraform apply -refresh-only -auto-approve -lock-timeout=5m
      - name: Report
        if: ${{ !cancelled() }}
        run: |
          terraform output -raw report >>"$GITHUB_STEP_SUMMARY"
