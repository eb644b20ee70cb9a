//! `tags`, `default_tags` and `ignore_tags`.

use acceptance_tests::*;

const ADDRESS: &str = "aksfleet_fleet.test";
const TAGGED: &str = r#"
provider "aksfleet" {
  default_tags = { owner = "platform", env = "dev" }
  ignore_tags {
    keys         = ["Billing"]
    key_prefixes = ["policy-"]
  }
}

resource "aksfleet_fleet" "test" {
  name                = local.fleet_name
  resource_group_name = local.resource_group_name
  location            = local.location
  tags                = { ENV = "prod", unset = null }
}"#;

#[test]
fn default_tags_are_sent_and_a_resources_own_win() {
    let Some((cloud, tf)) = in_process::on_any_cloud() else { return };
    let all = json!({ "owner": "platform", "ENV": "prod" });
    let plan = tf.config(TAGGED).plan();
    assert_eq!(plan.after(ADDRESS)["tags_all"], all);
    plan.apply();
    assert_eq!(cloud.get("")["tags"], all);
    tf.assert_no_changes();
    tf.assert_imports(&[ADDRESS]);

    tf.edit("platform", "ops").plan().assert_changes(&[(ADDRESS, Action::Update)]).apply();
    assert_eq!(cloud.get("")["tags"]["owner"], "ops");
    tf.edit(r#"owner = "ops","#, "").converge();
    assert_eq!(cloud.get("")["tags"], json!({ "ENV": "prod" }));
}

#[test]
fn ignored_tags_cause_no_diff_and_survive_our_writes() {
    let Some((cloud, tf)) = in_process::on_any_cloud() else { return };
    tf.config(TAGGED).apply();
    let mut tags = json!({ "owner": "platform", "ENV": "prod", "billing": "7", "Policy-X": "on" });
    cloud.patch("", json!({ "tags": tags }));
    tf.assert_no_changes();

    tf.edit("prod", "test").converge();
    tags["ENV"] = json!("test");
    assert_eq!(cloud.get("")["tags"], tags);
    assert_eq!(tf.attributes(ADDRESS)["tags_all"], json!({ "owner": "platform", "ENV": "test" }));
}

#[test]
fn any_other_outside_change_to_tags_is_undone() {
    let Some((cloud, tf)) = in_process::on_any_cloud() else { return };
    tf.config(TAGGED).apply();
    let ours = cloud.get("")["tags"].take();
    for tags in [
        json!({ "owner": "platform", "ENV": "prod", "stray": "1" }),
        json!({ "owner": "someone", "ENV": "prod" }),
        json!({ "ENV": "prod" }),
    ] {
        cloud.patch("", json!({ "tags": tags }));
        tf.plan().assert_changes(&[(ADDRESS, Action::Update)]).apply();
        assert_eq!(cloud.get("")["tags"], ours);
    }
}

#[test]
fn the_limit_counts_default_tags_too() {
    let Some((_cloud, tf)) = in_process::on_any_cloud() else { return };
    tf.config(TAGGED).edit(r#"{ ENV = "prod", unset = null }"#, "{ for n in range(49) : n => n }");
    tf.plan_fails().assert_error_on("tags", "there are 51 tags, and the limit is 50");
}
