//! The guide to releases, with the real kubernetes provider.

use super::*;
use crate::guides::hcl_in;

const GUIDE: &str = "docs/guides/releases.md";

#[test]
fn can_be_followed() {
    let Some(rings) = Rings::alone("store").and_then(Rings::with_kubernetes) else { return };
    let blocks = hcl_in(GUIDE).into_iter().map(|it| {
        let it =
            it.replace("aksfleet_fleet.platform.id", "local.fleet_id").replace("\"30m\"", "\"1s\"");
        it.replace(r#"aksfleet_member.all["paris"].id"#, r#""${local.fleet_id}/members/c""#)
    });
    let [objects, release, drain] = Vec::from_iter(blocks).try_into().unwrap();
    let (tf, address) = (rings.tf.config(&(objects + &release)), "aksfleet_release.store");
    tf.apply().assert_warning("takes 3 clusters to v41").and("b, c: v41, stage prod");
    assert_eq!(rings.tags(), "a=v41 b=v41 c=v41");

    let canary = rings.emulator.get("members/a")["properties"]["clusterResourceId"].take();
    let canary = canary.as_str().unwrap().rsplit('/').next().unwrap();
    let alert = |rest| format!("[[alerts]]\nname = 'Errors'\ncluster = '{canary}'\n{rest}");
    rings.emulator.scenario(&alert(""));
    let output = tf.edit(r#""v41""#, r#""v42""#).apply_fails();
    output.assert_error("held by a health check").and("Errors").and("member \"a\"");
    assert_eq!(rings.tags(), "a=v42 b=v41 c=v41");
    rings.emulator.scenario(&alert("resolved_seconds_ago = 0"));
    tf.converge();
    assert_eq!(rings.tags(), "a=v42 b=v42 c=v42");
    assert_eq!(tf.attributes(address)["approvals"][0]["opened_by"], "HealthCheck");

    let page = std::fs::read_to_string(checkout().join(GUIDE)).unwrap();
    let rollback = page.split("```").find_map(|it| it.strip_prefix("terraform")).unwrap();
    tf.edit("  health_check {", &format!("{rollback}\nhealth_check {{"));
    tf.append(&format!(
        "output \"report\" {{ value = provider::aksfleet::upgrade_report({address}) }}"
    ));
    tf.converge();
    assert_eq!(rings.tags(), "a=v41 b=v41 c=v41");
    let report = tf.output("report").as_str().unwrap().to_owned();
    assert!(report.starts_with("## Release store: Completed\n\nIt releases v41."), "{report}");
    assert!(
        report.contains("| prod | 2 | 2 upgraded |") && report.contains("its health check"),
        "{report}"
    );

    tf.append(&drain)
        .converge()
        .assert_warning("evicts 1")
        .and("store leaves with no replacement, and stays on a, b");
    rings.wait_for_tags("a=v41 b=v41");

    tf.edit(&drain, "").apply();
    wait_for("the member to be picked again", || tf.plan().contains("Members are behind"));
    assert_eq!(rings.tags(), "a=v41 b=v41");
    tf.destroy();
}
