# docs/guides/pipelines.md explains this, and lists the roles. The agent needs terraform and jq, and
# the pipeline needs the variables tenantId, subscriptionId and those that each step names.
trigger: [main]
pr: [main]

# Azure Pipelines cannot interrupt an apply for a merge, so each is short: set max_wait = "5m".
schedules:
  - cron: "*/15 * * * *"
    branches:
      include: [main]
    always: true

pool:
  vmImage: ubuntu-latest

variables:
  ARM_USE_OIDC: "true"
  ARM_TENANT_ID: $(tenantId)
  ARM_SUBSCRIPTION_ID: $(subscriptionId)
  TF_IN_AUTOMATION: "1"
  TF_INPUT: "0"

stages:
  # A pull request takes no lock and joins no queue, so it can hold up no apply.
  - stage: plan
    condition: eq(variables['Build.Reason'], 'PullRequest')
    jobs:
      - job: plan
        steps:
          # A job gets a token only for a service connection that one of its tasks uses.
          - task: AzureCLI@2
            inputs: { azureSubscription: fleet-plan, scriptType: bash, scriptLocation: inlineScript, inlineScript: "true" }
          - displayName: Plan
            bash: |
              set -e
              terraform init
              terraform plan -lock=false -out=plan
            env:
              ARM_CLIENT_ID: $(planClientId)
              ARM_ADO_PIPELINE_SERVICE_CONNECTION_ID: $(planConnectionId)
              SYSTEM_ACCESSTOKEN: $(System.AccessToken)
          - displayName: Summarize
            bash: |
              set -e
              terraform show -json plan >plan.json
              jq -r '(.planned_values.outputs.planned.value // "The warnings of the plan name its clusters."),
                (.prior_state.values.outputs.report.value // empty | "# Before this change\n\n" + .)' \
                plan.json >summary.md
              echo "##vso[task.uploadsummary]$PWD/summary.md"

  - stage: apply
    dependsOn: []
    condition: and(ne(variables['Build.Reason'], 'PullRequest'), eq(variables['Build.SourceBranch'], 'refs/heads/main'))
    # Of the runs that wait for the lock, only the newest goes on, and it has the newest commit.
    lockBehavior: runLatest
    jobs:
      - job: apply
        steps:
          - task: AzureCLI@2
            inputs: { azureSubscription: fleet-apply, scriptType: bash, scriptLocation: inlineScript, inlineScript: "true" }
          # With exec, a cancel reaches Terraform, which saves its state and unlocks it.
          - displayName: Apply
            bash: |
              set -e
              terraform init
              exec terraform apply -auto-approve -lock-timeout=5m
            env:
              ARM_CLIENT_ID: $(applyClientId)
              ARM_ADO_PIPELINE_SERVICE_CONNECTION_ID: $(applyConnectionId)
              SYSTEM_ACCESSTOKEN: $(System.AccessToken)
          # An apply that fails leaves its outputs as they were.
          - displayName: Report
            condition: succeededOrFailed()
            bash: |
              set -e
              if [ "$AGENT_JOBSTATUS" = Failed ]; then
                terraform apply -refresh-only -auto-approve -lock-timeout=5m
              fi
              terraform output -raw report >summary.md
              echo "##vso[task.uploadsummary]$PWD/summary.md"
            env:
              ARM_CLIENT_ID: $(applyClientId)
              ARM_ADO_PIPELINE_SERVICE_CONNECTION_ID: $(applyConnectionId)
              SYSTEM_ACCESSTOKEN: $(System.AccessToken)
