//! The data sources that read every cluster of a fleet, apart and in one plan.

use acceptance_tests::{Value, fleet_id, json};

use super::Row;
use crate::bench::{ARM_LIMITS, Bench};
use crate::report::Target;
use crate::stack::Contender::Aksfleet;
use crate::stack::{FIRST_FLEET, existing_fleets};

pub const ROWS: &[Row] = &[
    Row {
        name: "clusters",
        about: "Finding, inventory and readiness of 1,000 clusters in 5 subscriptions and 3 regions",
        runs: 3,
        members: 1000,
        measure: read_clusters,
    },
    Row {
        name: "search",
        about: "Finding 10,000 clusters",
        runs: 1,
        members: 10_000,
        measure: search,
    },
];

/// Three node pools make a body of some 7 kB. A tenth of the clusters each have long-term support,
/// a patch that is no longer listed, and a version that is out of support.
const CLUSTERS: &str = r#"
[[clusters]]
name = "*"
tags = { env = "prod", owner = "platform", cost-center = "1234" }
node_pools = [{}, { name = "apps" }, { name = "batch" }]
[[clusters]]
name = "*1"
support_plan = "AKSLongTermSupport"
[[clusters]]
name = "*2"
kubernetes_version = "1.32.1"
[[clusters]]
name = "*3"
kubernetes_version = "1.29.15"
"#;

/// Makes a fleet whose clusters lie in five subscriptions, and gives those.
pub fn spread_fleet(bench: &Bench) -> Value {
    let subscriptions = json!([1, 2, 3, 4, 5].map(|n| format!("00000000-0000-0000-0005-{n:012}")));
    let spread = format!(
        "cluster_subscriptions = {subscriptions}
         cluster_resource_groups = ['a', 'b', 'c', 'd', 'e', 'f', 'g']
         cluster_locations = ['westeurope', 'eastus', 'japaneast']"
    );
    bench.emulator.scenario(&[&existing_fleets(1, bench.members), &spread, CLUSTERS].concat());
    subscriptions
}

fn read_clusters(bench: Bench) {
    let subscriptions = spread_fleet(&bench);
    let fleet = format!("kubernetes_fleet_manager_id = {:?}", fleet_id(FIRST_FLEET));
    let sources = [
        (
            "aksfleet_clusters",
            "clusters",
            format!("subscription_ids = {subscriptions}\ntags = {{ env = \"prod\" }}"),
        ),
        ("aksfleet_fleet_inventory", "members", fleet.clone()),
        ("aksfleet_upgrade_readiness", "members", fleet + "\nkubernetes_version = \"1.33\""),
    ];
    let [search, inventory, readiness] = sources.map(|(name, list, arguments)| {
        let config = format!(
            r#"data "{name}" "all" {{
                 {arguments}
                 lifecycle {{
                   postcondition {{
                     condition     = length(self.{list}) == {}
                     error_message = "Some are missing."
                   }}
                 }}
               }}
            "#,
            bench.members
        );
        (name, config)
    });
    let together = ("All three", [&*search.1, &inventory.1, &readiness.1].concat());
    let stacks = [search, inventory, readiness, together].map(|(work, config)| {
        let tf = Aksfleet.workspace(&bench.emulator);
        tf.config(&config);
        (format!("{work}, {} members under ARM's limits", bench.members), tf)
    });
    bench.emulator.scenario(ARM_LIMITS);
    for ((work, _), sample) in stacks.iter().zip(bench.alternate(&stacks)) {
        assert!(sample.provider_mib > 0.0, "no provider process was seen in /proc");
        bench.report.figure(work, "requests", sample.requests, Target::AtMost(60.0));
        bench.report.figure(work, "MiB in the provider", sample.provider_mib, Target::AtMost(60.0));
    }
}

fn search(bench: Bench) {
    let tf = Aksfleet.workspace(&bench.emulator);
    tf.config(&format!(
        r#"data "aksfleet_clusters" "all" {{
             tags = {{ env = "prod" }}
             lifecycle {{
               postcondition {{
                 condition     = length(self.clusters) == {}
                 error_message = "Some are missing."
               }}
             }}
           }}"#,
        bench.members
    ));
    let clusters = format!(
        "existing_clusters = [{{ name = 'aks-{{i}}', count = {}, tags = {{ env = 'prod' }} }}]",
        bench.members
    );
    for (scenario, pools, target) in
        [(&*clusters, 1, Target::AtMost(60.0)), (CLUSTERS, 3, Target::AtMost(60.0))]
    {
        bench.emulator.scenario(scenario);
        let work = format!("Find {} clusters with {pools} node pools each", bench.members);
        let samples: Vec<_> = (0..bench.runs).map(|_| bench.sample(&tf, &["plan"])).collect();
        let found = bench.report.runs(&work, Aksfleet, &samples);
        bench.report.figure(&work, "MiB in the provider", found.provider_mib, target);
    }
}
