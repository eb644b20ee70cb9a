//! The `members` argument: resources, a data source's list, or literals.

use std::collections::{BTreeMap, BTreeSet};

use crate::arm::ResourceId;
use crate::fleet::health::Eligibility;
use crate::fleet::placement::Taint;
use crate::fleet::spelling::nearest;
use crate::fleet::{Labels, Member, ResourceUsage};
use crate::plugin::{Path, Type, Value};
use crate::provider::schema::blocks::known;
use crate::provider::schema::ids;
use crate::provider::schema::literal::convert;

/// What a rule will look at. Anything else may be unknown without making the result so.
#[derive(Default)]
pub struct Needs<'a> {
    pub group: bool,
    pub label_keys: BTreeSet<&'a str>,
    pub properties: bool,
    pub taints: bool,
    pub eligibility: bool,
}

/// The members in an argument, or `None` while something that is needed is unknown.
pub fn read(argument: &Value, needs: &Needs<'_>) -> Result<Option<Vec<Member>>, String> {
    let all = Path::to("members");
    let given: Vec<_> = match argument {
        Value::Unknown => return Ok(None),
        Value::List(items) => items.iter().enumerate().map(|(n, it)| (all.index(n), it)).collect(),
        Value::Map(_) => argument.entries().map(|(key, it)| (all.key(key), it)).collect(),
        _ => return Err("members must be a list or a map of objects.".to_owned()),
    };
    let attributes = attributes();
    let mut names = BTreeSet::new();
    let mut members = Vec::new();
    for (path, object) in given {
        let object = conform(&attributes, object, &path)?;
        if let Some(name) = object.text("name").filter(|name| !names.insert((*name).to_owned())) {
            return Err(format!("{path} repeats the name {name:?}. Give each member once."));
        }
        members.push(member(&object, needs));
    }
    Ok(members.into_iter().collect())
}

/// The names of the members whose cluster is known to be an Arc-enabled one.
pub fn on_arc(argument: &Value) -> BTreeSet<&str> {
    let is_arc = |member: &&Value| {
        let cluster = member.text("kubernetes_cluster_id").and_then(|id| id.parse().ok());
        cluster.is_some_and(|id: ResourceId| id.is(ids::ARC_CLUSTER))
    };
    let all = argument.items().iter().chain(argument.entries().map(|(_, member)| member));
    all.filter(is_arc).filter_map(|member| member.text("name")).collect()
}

fn attributes() -> Vec<(&'static str, Type)> {
    let maps = ["labels", "labels_all", "properties", "capacity", "allocatable", "available"];
    let taint = Type::object(["key", "value", "effect"].map(|name| (name, Type::String)));
    let others = [
        ("name", Type::String),
        ("group", Type::String),
        ("taints", Type::list(taint)),
        ("eligible", Type::Bool),
        ("ineligible_reason", Type::String),
    ];
    maps.map(|name| (name, Type::map(Type::String))).into_iter().chain(others).collect()
}

/// Keeps the attributes that we read, in their types.
fn conform(
    attributes: &[(&'static str, Type)],
    given: &Value,
    path: &Path,
) -> Result<Value, String> {
    if given.get("name").is_null() {
        return Err(format!("{path} must be an object with a name."));
    }
    // Resources bring attributes of their own, so only a near miss can be called a mistake.
    let missing = ["group", "labels", "properties", "taints"].into_iter();
    let missing: Vec<_> = missing.filter(|name| given.get(name).is_null()).collect();
    for (stray, _) in given.entries().filter(|(name, _)| attributes.iter().all(|it| it.0 != *name))
    {
        if let Some(name) = nearest(stray, missing.iter().copied()) {
            return Err(format!("{path} cannot have {stray:?}. Write {name:?}."));
        }
    }
    let mut object = Value::Map(BTreeMap::new());
    for (name, ty) in attributes {
        object.set(name, convert(ty, given.get(name), &path.attribute(*name))?);
    }
    match object.get("taints").items().iter().position(|taint| taint.get("key").is_null()) {
        Some(index) => Err(format!("{} needs a key.", path.attribute("taints").index(index))),
        None => Ok(object),
    }
}

fn member(object: &Value, needs: &Needs<'_>) -> Option<Member> {
    let mut member = Member { name: object.text("name")?.to_owned(), ..Member::default() };
    if needs.group {
        member.group = known(object.get("group"))?.as_str().map(str::to_owned);
    }
    if !needs.label_keys.is_empty() {
        member.labels = labels(object, &needs.label_keys)?;
    }
    if needs.properties {
        member.properties = properties(object)?;
    }
    if needs.taints {
        let taints = Some(object.get("taints")).filter(|taints| taints.is_wholly_known())?;
        member.taints = taints.is_set().then(|| taints.items().iter().map(taint).collect());
    }
    if needs.eligibility && *known(object.get("eligible"))? == Value::Bool(false) {
        let reason = known(object.get("ineligible_reason"))?.as_str();
        let reason = reason.unwrap_or("the hub does not count it as eligible");
        member.eligibility = Some(Eligibility::Ineligible(reason.to_owned()));
    }
    Some(member)
}

fn labels(object: &Value, keys: &BTreeSet<&str>) -> Option<Labels> {
    let read = |name| texts(object.get(name), |key| keys.contains(key));
    if object.get("labels_all").is_set() {
        return read("labels_all").map(Labels::complete);
    }
    // Only the hub's members say whether they are eligible, and their `labels` are all there are.
    let is_from_hub = !object.get("eligible").is_null();
    read("labels").map(if is_from_hub { Labels::complete } else { Labels::without_service_labels })
}

fn properties(object: &Value) -> Option<Option<BTreeMap<String, String>>> {
    if object.get("properties").is_null() {
        return Some(None);
    }
    let read = |name| texts(object.get(name), |_| true);
    let usage = ResourceUsage {
        capacity: read("capacity")?,
        allocatable: read("allocatable")?,
        available: read("available")?,
    };
    Some(Some(read("properties")?.into_iter().chain(usage.as_properties()).collect()))
}

fn taint(object: &Value) -> Taint {
    let part = |name, default: &str| object.text(name).unwrap_or(default).to_owned();
    Taint {
        key: part("key", ""),
        value: part("value", ""),
        effect: part("effect", Taint::NO_SCHEDULE),
    }
}

/// The wanted entries of a map, without the null ones. `None` if any of them is unknown.
fn texts(map: &Value, is_wanted: impl Fn(&str) -> bool) -> Option<BTreeMap<String, String>> {
    let wanted = known(map)?.entries().filter(|(key, value)| is_wanted(key) && !value.is_null());
    wanted.map(|(key, value)| Some((key.to_owned(), value.as_str()?.to_owned()))).collect()
}
