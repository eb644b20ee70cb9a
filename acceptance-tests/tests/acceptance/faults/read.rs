use super::*;

#[test]
fn only_arms_own_404_removes_an_object_from_state() {
    let error = |status, code| json!({ "effect": "error", "status": status, "code": code });
    let cases = [
        ("forbidden", (error(403, "AuthorizationFailed"), "Give the signed-in identity a role")),
        ("no-subscription", (error(404, "SubscriptionNotFound"), "SubscriptionNotFound")),
        ("page-404", (json!({ "effect": "html", "status": 404 }), "Proxy error")),
        ("page-200", (json!({ "effect": "html", "status": 200 }), "no whole JSON object")),
        ("other-json", (json!({ "effect": "huge", "bytes": 1 }), "no Azure object")),
    ];
    let passing = [
        ("errored", error(500, "InternalServerError")),
        ("cut", json!({ "effect": "truncate" })),
        ("dropped", json!({ "effect": "drop" })),
    ];
    let members = [names(&cases), names(&passing), vec!["gone"]].concat();
    let Some((emulator, tf)) = members_in_process("", &members) else { return };
    tf.apply();
    cases.iter().for_each(|(name, (fault, _))| inject(&emulator, "GET", name, fault.clone()));

    let output = tf.try_apply(&["-refresh-only"]);
    output.assert_error_count(cases.len());
    for (name, (_, text)) in &cases {
        assert_refused(&output, name, &["Cannot read", text]);
    }
    assert_eq!(tf.addresses().len(), members.len());

    emulator.clear_faults().delete("members/gone");
    passing.iter().for_each(|(name, fault)| inject_once(&emulator, "GET", name, fault.clone()));
    tf.plan().assert_changes(&[(&address("gone"), Action::Create)]);
    emulator.assert_faults_fired();
}

#[test]
fn a_body_with_every_optional_part_missing_is_no_change() {
    let Some((emulator, tf)) = members_in_process("", &["bare"]) else { return };
    tf.apply();
    let properties = json!({ "provisioningState": null, "status": null, "labels": null });
    let missing = json!({ "type": null, "systemData": null, "properties": properties });
    emulator.tamper("members/bare", missing);
    assert_eq!(live(&emulator, "bare").as_object().unwrap().len(), 2);
    tf.assert_no_changes();
}

#[test]
fn an_imported_object_that_has_failed_plans_a_repair() {
    let Some((emulator, tf)) = with_members("", &["a"]) else { return };
    join(&emulator, "a", "blue");
    emulator.tamper("members/a", json!({ "properties": { "provisioningState": "Failed" } }));
    tf.import(&address("a"), &emulator.id("members/a").to_lowercase());
    assert_plans(&tf, &[("a", Action::Update)]);
    assert_eq!(live(&emulator, "a")["provisioningState"], "Succeeded");
}
