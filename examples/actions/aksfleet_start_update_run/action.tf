# Starts or resumes the run, and follows it up to its next approval gate.
# Run: terraform apply -invoke=action.aksfleet_start_update_run.example
action "aksfleet_start_update_run" "example" {
  config {
    update_run_id  = aksfleet_update_run.example.id
    wait_for       = "gate"
    resume_stopped = true # without it, a stopped run stays stopped
  }
}
