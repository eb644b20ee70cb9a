use super::*;

#[test]
fn passing_faults_and_busy_objects_are_waited_out() {
    let status = |status| json!({ "effect": "error", "status": status });
    let refusal = |code| json!({ "effect": "error", "code": code });
    let failure = |code| json!({ "effect": "operation_fails", "code": code });
    let cases = [
        ("timeout", status(408)),
        ("conflict", status(409)),
        ("throttled", status(429)),
        ("errored", status(500)),
        ("bare", json!({ "effect": "error", "status": 503, "shape": "bare" })),
        ("proxied", json!({ "effect": "html" })),
        ("dropped", json!({ "effect": "drop" })),
        ("not-final", refusal("ResourceNotFinalState")),
        ("cluster-busy", refusal("ManagedClusterNotInExpectedState")),
        ("cluster-new", refusal("DependentResourceNotFound")),
        ("cluster-busy-later", failure("ManagedClusterNotInExpectedState")),
        ("cluster-new-later", failure("DependentResourceNotFound")),
    ];
    let Some((emulator, tf)) = members_in_process("", &names(&cases)) else { return };
    for (args, method, group) in
        [(&[][..], "PUT", "blue"), (&[], "PUT", "green"), (&["-destroy"], "DELETE", "red")]
    {
        emulator.clear_faults().clear_requests();
        cases.iter().for_each(|(name, fault)| inject_once(&emulator, method, name, fault.clone()));
        emulator.fault(json!({ "effect": "error", "status": 503, "kind": "poll", "count": 3 }));
        let output = tf.apply_with(args);
        let is_of_leaving =
            |it: &&Diagnostic| method == "DELETE" && it.contains("keeps its workloads");
        assert!(output.warnings().iter().all(is_of_leaving), "{output}");
        let members = emulator.assert_faults_fired().list("members");
        assert_eq!(members.len(), if args.is_empty() { cases.len() } else { 0 });
        for properties in members.iter().map(|member| &member["properties"]) {
            assert_eq!(
                [&properties["group"], &properties["provisioningState"]],
                [group, "Succeeded"]
            );
        }
        tf.config(&tf.read_file("main.tf").replace("blue", "green"));
    }
}

#[test]
fn members_join_a_fleet_that_takes_one_write_at_a_time() {
    let scenario = "settle_ms = 300\noperation_ms = 100\nrules.serialize_writes = true";
    let Some((emulator, tf)) = members_in_process(scenario, &["a", "b", "c"]) else { return };
    emulator.hold("operation", "*");
    let mut apply = tf.start_apply(&[]);
    apply.wait_for("a conflict", || emulator.writes().iter().any(|it| it.status == Some(409)));
    emulator.release();
    apply.wait().assert_success();
    assert_eq!(emulator.list_names("members"), ["a", "b", "c"]);
}

#[test]
fn a_permanent_error_fails_at_once_with_all_that_azure_said_and_advice() {
    let cases = [
        ("joined", ("ClusterAlreadyJoinedAnotherFleet", "wrapped", "from the other fleet")),
        ("forbidden", ("AuthorizationFailed", "wrapped", "Contributor Role")),
        ("unregistered", ("MissingSubscriptionRegistration", "wrapped", "az provider register")),
        ("bare", ("BadRequest", "bare", "HTTP 400")),
    ];
    let Some((emulator, tf)) = members_in_process("", &names(&cases)) else { return };
    for (name, (code, shape, _)) in cases {
        let details = json!([{ "code": "Inner", "message": "The cause." }]);
        let fault = json!({
            "effect": "error", "code": code, "shape": shape, "message": "No.", "details": details,
        });
        inject(&emulator, "PUT", name, fault);
    }
    let output = tf.apply_fails();
    for (name, (code, _, advice)) in cases {
        let said = format!("{code}: No. - Inner: The cause.");
        assert_refused(&output, name, &[&said, "request id", advice]);
        // The member that held the cluster may have left just before we looked for it.
        assert_eq!(count(&emulator, "PUT", name), if name == "joined" { 2 } else { 1 });
    }
    assert!(tf.addresses().is_empty() && emulator.list("members").is_empty());
}

#[test]
fn retries_end_at_the_timeout_with_the_last_error() {
    let Some((emulator, tf)) = members_in_process("", &["a"]) else { return };
    inject(&emulator, "PUT", "a", json!({ "effect": "error", "code": "ResourceNotFinalState" }));
    let output = time_out(&tf, "create", |output| output.contains("the last error was"));
    assert_refused(&output, "a", &["Timed out after", "ResourceNotFinalState"]);
    assert!(emulator.list("members").is_empty());
}

#[test]
fn one_retry_after_holds_back_every_resource() {
    let Some((emulator, tf)) = with_members("", &["other", "throttled"]) else { return };
    let throttled = json!({ "effect": "error", "status": 429, "retry_after_seconds": 2 });
    inject_once(&emulator, "PUT", "throttled", throttled);
    emulator.hold("request", "*/other");
    tf.file("log", "").env("TF_LOG_PROVIDER", "INFO").env("TF_LOG_PATH", tf.path("log"));
    let mut apply = tf.start_apply(&[]);
    apply.wait_for("the 429 to be taken in", || tf.read_file("log").contains("trying again"));
    emulator.release();
    apply.wait().assert_success();

    let writes = emulator.writes();
    assert_eq!((writes.len(), writes[0].status), (3, Some(429)));
    assert!(writes[1..].iter().all(|it| it.at_ms >= writes[0].at_ms + 2000.0), "{writes:#?}");
}

#[test]
fn arms_token_buckets_are_obeyed_and_spare_the_polls() {
    let scenario = "
        [throttle]
        enabled = true
        reads = { burst = 30, per_second = 25 }
        writes = { burst = 5, per_second = 10 }
        deletes = { burst = 5, per_second = 10 }";
    let members: Vec<_> = (0..30).map(|number| format!("m{number}")).collect();
    let members: Vec<_> = members.iter().map(String::as_str).collect();
    let Some((emulator, tf)) = members_in_process(scenario, &members) else { return };
    let logged = |keep: fn(&Request) -> bool| emulator.requests().into_iter().filter(keep).count();

    tf.apply();
    assert_eq!(emulator.list("members").len(), members.len());
    // Only those that join before any has finished need to ask their operation.
    assert!(logged(|it| it.kind == "poll") < members.len());
    tf.destroy();
    assert!(emulator.list("members").is_empty());
    let (refused, all) = (logged(|it| it.status == Some(429)), logged(|_| true));
    assert!(refused * 4 < all, "{refused} of {all} requests were refused");
}
