//! Importing a membership, and the guide's way over from single members.

use super::*;
use crate::guides::hcl_in;

#[test]
fn an_import_takes_the_listed_members_and_leaves_the_others() {
    for uses_a_block in [true, false] {
        let Some((emulator, tf)) = with_members(&["a", "b"]) else { return };
        ["a", "b", "theirs"].into_iter().for_each(|name| join(&emulator, name, name));
        let id = emulator.id("memberships/it");
        match uses_a_block {
            true => _ = tf.file("import.tf", &format!("import {{\nto = {IT}\nid = {id:?}\n}}")),
            false => _ = tf.import(IT, &id.to_uppercase()),
        }
        tf.converge().assert_warning("No member leaves the fleet").and(": theirs.");
        assert_eq!((writes(&emulator), in_state(&tf).len()), (String::new(), 2));
        tf.edit(&entry("b"), "").apply();
        assert_eq!(writes(&emulator), "DELETE b");
    }
}

#[test]
fn the_guide_moves_single_members_with_no_write() {
    let [before, after] = hcl_in("docs/guides/many-members.md").try_into().unwrap();
    for kind in ["aksfleet_member", "azurerm_kubernetes_fleet_member"] {
        let Some((emulator, tf)) = on_emulator("retry_after_seconds = 0") else { return };
        let Some(tf) = (if kind == "aksfleet_member" { Some(tf) } else { tf.with_azurerm() })
        else {
            return;
        };
        let clusters = ["a", "b"].map(|it| (it, json!({ "id": cluster_id(it), "ring": it })));
        let rest = format!(
            "{}locals {{ joined = {} }}",
            FLEET.replace("\"test\"", "\"main\""),
            Value::from_iter(clusters)
        );
        let spelled = |text: &str| {
            text.replace("aksfleet_member\"", &format!("{kind}\""))
                .replace("aksfleet_member.", &format!("{kind}."))
                .replace("var.clusters", "local.joined")
        };
        tf.config(&rest).append(&spelled(&before)).apply();
        let objects = emulator.clear_requests().objects();
        tf.config(&rest).append(&spelled(&after)).converge();
        assert_eq!(emulator.assert_no_writes().objects(), objects);
        assert_eq!(tf.addresses(), ["aksfleet_fleet.main", "aksfleet_membership.all"]);
    }
}
