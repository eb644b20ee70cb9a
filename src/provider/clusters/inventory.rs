//! `aksfleet_fleet_inventory`: what each of a fleet's clusters runs, and which run put it there.

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;

use super::fields::{self, SUPPORT, VERSION};
use super::fleet::{Behind, FleetClusters, fleet_argument, member_entries, member_fields};
use crate::arm::{Collection, ResourceId};
use crate::fleet::Version;
use crate::fleet::cluster::{Cluster, History, LastUpgrade, Support};
use crate::plugin::{DataSource, Diagnostic, Diagnostics, Value};
use crate::provider::schema::formats::AnyText;
use crate::provider::schema::{
    Attribute, Blocks, Declared, Field, Fields, Object, Text, Texts, TextsMap, Timeout, ids,
};
use crate::provider::session::clusters::{Record, Supports, Unreadable};
use crate::provider::session::errors::failed_to;
use crate::provider::session::roster::Membership;
use crate::provider::session::{Azure, Session};

const MEMBERS: Attribute<Blocks> = Attribute::new("members");
const VERSIONS: Attribute<TextsMap> = Attribute::new("versions");
const UNSUPPORTED_MEMBERS: Attribute<Texts> = Attribute::new("unsupported_members");
const NEXT_TO_LEAVE: Attribute<TextsMap> = Attribute::new("next_to_leave_support");
const UNREADABLE_MEMBERS: Attribute<Texts> = Attribute::new("unreadable_members");
const HALF_UPGRADED_MEMBERS: Attribute<Texts> = Attribute::new("half_upgraded_members");
const OLDEST_NODE_VERSION: Attribute<Text> = Attribute::new("oldest_node_version");
const OLDEST_NODE_IMAGE: Attribute<Text> = Attribute::new("oldest_node_image");
const POWER_STATE: Attribute<Text> = Attribute::new("power_state");
const UNREADABLE_REASON: Attribute<Text> = Attribute::new("unreadable_reason");
const LAST_UPGRADE: Attribute<Object> = Attribute::new("last_upgrade");
const RUN_ID: Attribute<Text> = Attribute::new("update_run_id");
const STATE: Attribute<Text> = Attribute::new("state");
const COMPLETED_AT: Attribute<Text> = Attribute::new("completed_at");

pub struct Inventory(Fields);

/// What is known of one member.
struct Entry<'a> {
    member: &'a Membership,
    version: Option<String>,
    aks: Option<&'a Cluster>,
    support: Option<Support>,
    /// Its minor version, if that is the next to leave support.
    ending: Option<Version>,
    unreadable: Option<Unreadable>,
    last_upgrade: Option<&'a LastUpgrade>,
}

impl Inventory {
    pub fn new() -> Self {
        Self(Fields::new([
            fleet_argument(),
            Field::blocks(MEMBERS, "Every member, in order of name.", entry_fields()).computed(),
            Field::grouped(
                VERSIONS,
                "Each `kubernetes_version`, with the sorted names of the members that run it. \
                 A half-upgraded member is under none.",
            ),
            Field::list(
                HALF_UPGRADED_MEMBERS,
                AnyText,
                "The members whose upgrade is under way, or whose last operation failed, sorted. \
                 AKS shows the versions and images that such a cluster was to get, and its nodes \
                 may run older ones.",
            )
            .computed(),
            Field::list(
                UNSUPPORTED_MEMBERS,
                AnyText,
                "The members whose `support` is `Unsupported`, sorted.",
            )
            .computed(),
            Field::grouped(
                NEXT_TO_LEAVE,
                "Each minor version that is the next to leave support, in a member's region and \
                 under its support plan, with the sorted names of the members that run it. AKS's \
                 API gives no dates.",
            ),
            Field::list(
                UNREADABLE_MEMBERS,
                AnyText,
                "The members whose cluster is gone or may not be read, sorted.",
            )
            .computed(),
            Timeout::block(&[Timeout::READ]),
        ]))
    }
}

fn entry_fields() -> Fields {
    let last_upgrade = [
        Field::output(RUN_ID, "The run. `aksfleet_gates` shows who approved its gates."),
        Field::output(STATE, "The member's state in that run: `Running`, `Completed` or `Failed`."),
        Field::output(COMPLETED_AT, "When the upgrade ended, if it has."),
    ];
    Fields::new(member_fields()).and([
        Field::output(
            VERSION,
            "The version that its control plane runs or, if it is half upgraded, was to get.",
        ),
        Field::output(
            OLDEST_NODE_VERSION,
            "The oldest Kubernetes version on any of its node pools.",
        ),
        Field::output(
            OLDEST_NODE_IMAGE,
            "The node image with the earliest date on any of its node pools.",
        ),
        fields::support(),
        Field::output(POWER_STATE, "`Running` or `Stopped`."),
        Field::output(
            UNREADABLE_REASON,
            "Azure's error, if its cluster is gone or may not be read.",
        ),
        Field::object(
            LAST_UPGRADE,
            "The last time that a run began to upgrade it. A run that skipped it, or that has been \
             deleted, does not count.",
            last_upgrade,
        ),
    ])
}

impl Declared for Inventory {
    fn description(&self) -> String {
        "Shows the versions that a fleet's clusters run, whether AKS still supports them, and the \
         update run that last upgraded each. A member whose cluster is gone or may not be read is \
         listed with the reason. An Arc-enabled cluster shows only its Kubernetes version."
            .to_owned()
    }

    fn fields(&self) -> &Fields {
        &self.0
    }
}

#[async_trait]
impl DataSource<Session> for Inventory {
    async fn read(
        &self,
        session: &Session,
        config: &Value,
        report: &mut Diagnostics,
    ) -> Result<Value, Diagnostic> {
        let azure = session.azure(Timeout::READ.of(config))?;
        let fleet =
            FleetClusters::read(session, &azure, config, &[ids::AKS_CLUSTER, ids::ARC_CLUSTER])
                .await?;
        let history = history(&azure, &fleet.id).await?;
        let records = fleet.clusters.values().flatten().map(Arc::as_ref).collect();
        let supports = Supports::read(&fleet.reader, &azure, records, report).await?;
        let entry = |(member, behind)| Entry::new(member, behind, &supports, &history);
        let entries: Vec<_> = fleet.members().into_iter().map(entry).collect();

        let names = |is_wanted: fn(&&Entry) -> bool| {
            Value::list(entries.iter().filter(is_wanted).map(|it| it.member.name.as_str()))
        };
        let grouped = |key: fn(&Entry) -> Option<String>| {
            let mut groups = BTreeMap::<_, Vec<_>>::new();
            for (key, entry) in entries.iter().filter_map(|it| Some((key(it)?, it))) {
                groups.entry(key).or_default().push(entry.member.name.as_str());
            }
            Value::object(groups.into_iter().map(|(key, names)| (key, Value::list(names))))
        };
        let mut state = config.clone();
        MEMBERS.set(&mut state, Value::list(entries.iter().map(Entry::to_value)));
        VERSIONS
            .set(&mut state, grouped(|it| it.version.clone().filter(|_| !it.is_half_upgraded())));
        NEXT_TO_LEAVE.set(&mut state, grouped(|it| Some(it.ending?.to_string())));
        UNSUPPORTED_MEMBERS.set(&mut state, names(|it| it.support == Some(Support::Unsupported)));
        HALF_UPGRADED_MEMBERS.set(&mut state, names(|it| it.is_half_upgraded()));
        UNREADABLE_MEMBERS.set(&mut state, names(|it| it.unreadable.is_some()));
        Ok(state)
    }
}

async fn history(azure: &Azure<'_>, fleet: &ResourceId) -> Result<History, Diagnostic> {
    let runs = Collection::children(fleet, ids::collection(ids::UPDATE_RUN));
    let mut history = History::default();
    let listed = azure.arm.list_each(&runs, &azure.deadline, |run| history.add(&run)).await;
    listed.map_err(failed_to("list the update runs of", fleet))?;
    Ok(history)
}

impl<'a> Entry<'a> {
    fn new(
        member: &'a Membership,
        behind: Behind<'a>,
        supports: &Supports,
        history: &'a History,
    ) -> Self {
        let last_upgrade = history.last_upgrade(&member.cluster_text);
        let blank = Self {
            member,
            version: None,
            aks: None,
            support: None,
            ending: None,
            unreadable: None,
            last_upgrade,
        };
        // An Arc-enabled cluster's version is its distribution's, such as `1.31.4+k3s1`.
        let as_written = |record: &Record| {
            record.summary()["properties"]["kubernetesVersion"].as_str().map(str::to_owned)
        };
        match behind {
            Behind::Aks(record) => Self {
                version: record.cluster.version.map(|version| version.to_string()),
                aks: Some(&record.cluster),
                support: supports.of(record),
                ending: supports.ending(record),
                ..blank
            },
            Behind::Arc(record) => Self { version: record.and_then(as_written), ..blank },
            Behind::Unreadable(why) => Self { unreadable: Some(why), ..blank },
        }
    }

    fn is_half_upgraded(&self) -> bool {
        self.aks.is_some_and(Cluster::is_half_upgraded)
    }

    fn to_value(&self) -> Value {
        let last_upgrade = self.last_upgrade.map(|last| {
            Value::object([
                RUN_ID.is(last.run_id.as_str()),
                STATE.is(last.state.as_str()),
                COMPLETED_AT.is(last.completed_at.map(|time| time.to_string())),
            ])
        });
        Value::object(
            member_entries(self.member).into_iter().chain([
                VERSION.is(self.version.as_deref()),
                OLDEST_NODE_VERSION
                    .is(self.aks.and_then(Cluster::oldest_node_version).map(|it| it.to_string())),
                OLDEST_NODE_IMAGE.is(self.aks.and_then(Cluster::oldest_node_image)),
                SUPPORT.is(self.support.map(Support::as_str)),
                POWER_STATE.is(self.aks.and_then(|it| it.power.as_ref()).map(ToString::to_string)),
                UNREADABLE_REASON.is(self.unreadable.as_ref().map(ToString::to_string)),
                LAST_UPGRADE.is(last_upgrade),
            ]),
        )
    }
}
