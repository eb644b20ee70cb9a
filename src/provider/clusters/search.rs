//! `aksfleet_clusters`: the clusters that have some tags.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use async_trait::async_trait;
use futures::TryFutureExt;
use futures::future::try_join_all;
use parking_lot::Mutex;
use serde_json::Value as Json;

use super::fields::{self, CURRENT_VERSION, GROUP, SUPPORT, VERSION};
use super::fleet::CLUSTER_ID;
use super::found::Found;
use crate::arm::Error;
use crate::fleet::cluster::member_name;
use crate::plugin::{DataSource, Diagnostic, Diagnostics, LazyList, Path, Value};
use crate::provider::schema::formats::{AnyText, RESOURCE_GROUP, SUBSCRIPTION_ID};
use crate::provider::schema::{
    Attribute, Blocks, Declared, Field, Fields, Flag, Text, TextMap, Texts, Timeout, ids,
};
use crate::provider::session::clusters::{ClusterReader, Record, Scope, Supports};
use crate::provider::session::errors::cannot;
use crate::provider::session::{Azure, Session};

const SUBSCRIPTIONS: Attribute<Texts> = Attribute::new("subscription_ids");
const GROUPS: Attribute<Texts> = Attribute::new("resource_group_names");
const TAGS: Attribute<TextMap> = Attribute::new("tags");
const INCLUDE_ARC: Attribute<Flag> = Attribute::new("include_arc");
const CLUSTERS: Attribute<Blocks> = Attribute::new("clusters");
const TYPE: Attribute<Text> = Attribute::new("type");
const MEMBER_NAME: Attribute<Text> = Attribute::new("member_name");

pub struct ClusterSearch(Fields);

impl ClusterSearch {
    pub fn new() -> Self {
        Self(Fields::new([
            Field::list(
                SUBSCRIPTIONS,
                SUBSCRIPTION_ID,
                "Where to look. Defaults to the provider's subscription.",
            )
            .never_empty()
            .at_most(1000),
            Field::list(
                GROUPS,
                RESOURCE_GROUP,
                "Look only in these resource groups, which needs no role on a whole subscription. \
                 Each must exist in every one of the subscriptions.",
            )
            .never_empty()
            .at_most(1000),
            Field::map(
                TAGS,
                AnyText,
                AnyText,
                "A cluster must have all of these tags. As in Azure, letter case counts in a \
                 value and not in a key. Leave it out to find every cluster.",
            )
            .never_empty()
            .at_most(50),
            Field::flag(
                INCLUDE_ARC,
                "Whether to find Arc-enabled clusters too. Defaults to `false`.",
            ),
            Field::blocks(CLUSTERS, "What was found, in order of id.", cluster_fields()).computed(),
            Timeout::block(&[Timeout::READ]),
        ]))
    }
}

fn cluster_fields() -> Fields {
    fields::exports().led_by([
        Field::output(ids::ID, "Its Azure resource id.").in_id(|id| id.to_string().into()),
        Field::output(CLUSTER_ID, "The same as `id`.").in_id(|id| id.to_string().into()),
        Field::output(ids::NAME, "Its name.").in_id(|id| id.name().into()),
        Field::output(GROUP, "Its resource group.").in_id(|id| id.resource_group().into()),
        Field::output(
            TYPE,
            "`AKS` or `Arc`. An Arc-enabled cluster has no node pools or power state.",
        )
        .in_id(|id| if id.is(ids::ARC_CLUSTER) { "Arc" } else { "AKS" }.into()),
        Field::output(
            MEMBER_NAME,
            "A valid name for its member: its own name and ten characters that follow from its id. \
             Finding another cluster never changes it.",
        )
        .in_id(|id| member_name(&id.to_string()).into()),
        fields::support(),
    ])
}

impl Declared for ClusterSearch {
    fn description(&self) -> String {
        "Finds clusters by tag, for instance to make a member of each. A subscription, resource \
         group or page that cannot be read is an error, and never a shorter list. But Azure leaves \
         out of a list, with no error, the clusters that the signed-in identity may not read. So \
         if that identity loses a role, the plan removes those clusters' members, within a \
         membership's `max_removals`."
            .to_owned()
    }

    fn fields(&self) -> &Fields {
        &self.0
    }
}

#[async_trait]
impl DataSource<Session> for ClusterSearch {
    async fn read(
        &self,
        session: &Session,
        config: &Value,
        report: &mut Diagnostics,
    ) -> Result<Value, Diagnostic> {
        let (mut state, list) = self.read_lazily(session, config, report).await?;
        CLUSTERS.set(&mut state, Value::list(list.into_iter().flat_map(|it| it.items)));
        Ok(state)
    }

    async fn read_lazily(
        &self,
        session: &Session,
        config: &Value,
        report: &mut Diagnostics,
    ) -> Result<(Value, Option<LazyList>), Diagnostic> {
        let azure = session.azure(Timeout::READ.of(config))?;
        let tags = wanted_tags(config)?;
        let reader = session.clusters.reader();
        let search = Mutex::new((0, Found::default()));
        let visit = |record: &Arc<Record>| {
            let (readable, found) = &mut *search.lock();
            *readable += 1;
            if has_tags(&record.summary(), &tags) {
                found.add(record);
            }
        };
        list_all(&reader, &azure, &self.0.clean(config), &visit).await?;
        let (readable, found) = search.into_inner();
        if found.is_empty() {
            report.push(nothing_found(readable));
        }

        let supports = Supports::read(&reader, &azure, found.samples(), report).await?;
        let fields = cluster_fields();
        let clusters = found.into_records().map(move |record| {
            let mut cluster = fields.read_object(&record.id, &record.summary());
            SUPPORT.set(&mut cluster, supports.of(&record).map(|support| support.as_str()));
            if record.id.is(ids::ARC_CLUSTER) {
                let version = VERSION.value(&cluster).clone();
                CURRENT_VERSION.set(&mut cluster, version);
            }
            cluster
        });
        Ok((config.clone(), Some(LazyList { attribute: CLUSTERS.name, items: Box::new(clusters) })))
    }
}

/// Other maps drop a null entry. Here that would find more clusters than were meant.
fn wanted_tags(config: &Value) -> Result<BTreeMap<String, String>, Diagnostic> {
    if let Some((key, _)) = TAGS.value(config).entries().find(|(_, value)| value.is_null()) {
        let why = "A tag to match cannot be null. Give it a value, or leave the tag out.";
        return Err(Diagnostic::error(format!("Invalid {TAGS}"), why).at(Path::to(TAGS).key(key)));
    }
    Ok(TAGS.of(config).known().unwrap_or_default())
}

fn has_tags(body: &Json, wanted: &BTreeMap<String, String>) -> bool {
    wanted.iter().all(|(key, value)| {
        let mut tags = body["tags"].as_object().into_iter().flatten();
        tags.any(|(name, found)| found == value && name.to_lowercase() == key.to_lowercase())
    })
}

type Visit<'a> = &'a (dyn Fn(&Arc<Record>) + Sync);

/// Visits every cluster in the places that `config` names.
async fn list_all(
    reader: &ClusterReader,
    azure: &Azure<'_>,
    config: &Value,
    visit: Visit<'_>,
) -> Result<(), Diagnostic> {
    let subscriptions = match SUBSCRIPTIONS.of(config).known() {
        Some(subscriptions) => subscriptions,
        None => {
            let own = azure.arm.subscription_id(&azure.deadline).await;
            vec![own.map_err(|error| cannot("find the subscription", &error))?]
        }
    };
    let groups = GROUPS.of(config).known();
    let groups =
        groups.as_ref().map_or(vec![None], |all| all.iter().map(|it| Some(it.as_str())).collect());
    let types = [ids::AKS_CLUSTER]
        .into_iter()
        .chain(INCLUDE_ARC.is_true(config).then_some(ids::ARC_CLUSTER));

    let mut listed = HashSet::new();
    for resource_type in types {
        for group in &groups {
            let scopes = subscriptions.iter().map(|it| Scope::new(resource_type, it, *group));
            let scopes = scopes.filter(|it| listed.insert(it.clone())).collect();
            list_across(reader, azure, scopes, visit).await?;
        }
    }
    Ok(())
}

/// Lists the same scope in several subscriptions. A resource group that has gone from one of them
/// looks like one that was never there, so either is an error.
async fn list_across(
    reader: &ClusterReader,
    azure: &Azure<'_>,
    scopes: Vec<Scope>,
    visit: Visit<'_>,
) -> Result<(), Diagnostic> {
    let failed = |scope: &Scope, error: Error| {
        let diagnostic = cannot(format_args!("list {scope}"), &error);
        match error.code() == Some("ResourceGroupNotFound") && scopes.len() > 1 {
            true => diagnostic.and(
                "If the subscriptions have different resource groups, give each subscription a \
                 data source of its own.",
            ),
            false => diagnostic,
        }
    };
    let lists =
        scopes.iter().map(|it| reader.list(azure, it, visit).map_err(move |why| failed(it, why)));
    try_join_all(lists.collect::<Vec<_>>()).await.map(drop)
}

fn nothing_found(readable: usize) -> Diagnostic {
    let cause = match readable {
        0 => "Azure lists no cluster there.".to_owned(),
        _ => format!(
            "Azure lists {readable} there, and none has all of the tags. Letter case counts in a \
             tag's value."
        ),
    };
    Diagnostic::warning("No clusters found", cause).and(
        "Azure leaves out the clusters that the signed-in identity may not read, so check that it \
         has a role such as Reader on them. Any members that were made from this list are removed.",
    )
}
