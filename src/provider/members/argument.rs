//! The `members` argument: resources, a membership's map, a data source's list, or literals.

use std::collections::{BTreeMap, BTreeSet};

use crate::arm::ResourceId;
use crate::fleet::health::Eligibility;
use crate::fleet::placement::Taint;
use crate::fleet::spelling::nearest;
use crate::fleet::{Labels, Member, ResourceUsage};
use crate::plugin::{Path, Type, Value};
use crate::provider::schema::ids::NAME;
use crate::provider::schema::literal::convert;
use crate::provider::schema::{Attribute, Blocks, Flag, Text, TextMap, ids};

const PARAMETER: &str = "members";

const GROUP: Attribute<Text> = Attribute::new("group");
const CLUSTER: Attribute<Text> = Attribute::new("kubernetes_cluster_id");
const LABELS: Attribute<TextMap> = Attribute::new("labels");
const LABELS_ALL: Attribute<TextMap> = Attribute::new("labels_all");
const PROPERTIES: Attribute<TextMap> = Attribute::new("properties");
const CAPACITY: Attribute<TextMap> = Attribute::new("capacity");
const ALLOCATABLE: Attribute<TextMap> = Attribute::new("allocatable");
const AVAILABLE: Attribute<TextMap> = Attribute::new("available");
const TAINTS: Attribute<Blocks> = Attribute::new("taints");
const KEY: Attribute<Text> = Attribute::new("key");
const VALUE: Attribute<Text> = Attribute::new("value");
const EFFECT: Attribute<Text> = Attribute::new("effect");
const ELIGIBLE: Attribute<Flag> = Attribute::new("eligible");
const REASON: Attribute<Text> = Attribute::new("ineligible_reason");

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
    match argument {
        Value::Unknown => return Ok(None),
        Value::List(_) | Value::Map(_) => {}
        _ => return Err("members must be a list or a map of objects.".to_owned()),
    }
    let attributes = attributes();
    let mut names = BTreeSet::new();
    let mut members = Vec::new();
    for (path, name, object) in given(argument) {
        let object = conform(&attributes, &name, object, &path)?;
        if let Some(name) = NAME.known(&object).filter(|name| !names.insert((*name).to_owned())) {
            return Err(format!("{path} repeats the name {name:?}. Give each member once."));
        }
        members.push(member(&object, needs));
    }
    Ok(members.into_iter().collect())
}

/// The names of the members whose cluster is known to be an Arc-enabled one.
pub fn on_arc(argument: &Value) -> BTreeSet<String> {
    let is_arc = |member: &Value| {
        let cluster = member.get(CLUSTER.name).as_str().and_then(|id| id.parse().ok());
        cluster.is_some_and(|id: ResourceId| id.is(ids::ARC_CLUSTER))
    };
    let names = given(argument).filter(|(.., member)| is_arc(member)).map(|(_, name, _)| name);
    names.filter_map(|name| Some(name.as_str()?.to_owned())).collect()
}

/// Each member with its path and its name. In a map, one that has no name goes by its key.
fn given(argument: &Value) -> impl Iterator<Item = (Path, Value, &Value)> {
    let listed = argument.items().iter().enumerate();
    let listed =
        listed.map(|(n, it)| (Path::to(PARAMETER).index(n), it.get(NAME.name).clone(), it));
    let keyed = argument.entries().filter(|(_, it)| !it.is_null()).map(|(key, it)| {
        let has_key_as_name = matches!(it, Value::Map(_)) && !NAME.exists_in(it);
        let name = if has_key_as_name { key.into() } else { it.get(NAME.name).clone() };
        (Path::to(PARAMETER).key(key), name, it)
    });
    listed.chain(keyed)
}

fn attributes() -> Vec<(&'static str, Type)> {
    let maps = [LABELS, LABELS_ALL, PROPERTIES, CAPACITY, ALLOCATABLE, AVAILABLE];
    let taint = Type::object([KEY, VALUE, EFFECT].map(|it| (it.name, Type::String)));
    let others = [
        (NAME.name, Type::String),
        (GROUP.name, Type::String),
        (TAINTS.name, Type::list(taint)),
        (ELIGIBLE.name, Type::Bool),
        (REASON.name, Type::String),
    ];
    maps.map(|it| (it.name, Type::map(Type::String))).into_iter().chain(others).collect()
}

/// Keeps the attributes that we read, in their types.
fn conform(
    attributes: &[(&'static str, Type)],
    name: &Value,
    given: &Value,
    path: &Path,
) -> Result<Value, String> {
    if name.is_null() {
        return Err(format!("{path} must be an object with a name."));
    }
    // Resources bring attributes of their own, so only a near miss can be called a mistake.
    let missing = [NAME.name, GROUP.name, LABELS.name, PROPERTIES.name, TAINTS.name].into_iter();
    let missing: Vec<_> = missing.filter(|name| given.get(name).is_null()).collect();
    for (stray, _) in given.entries().filter(|(name, _)| attributes.iter().all(|it| it.0 != *name))
    {
        if let Some(name) = nearest(stray, missing.iter().copied()) {
            return Err(format!("{path} cannot have {stray:?}. Write {name:?}."));
        }
    }
    let mut object = Value::Map(BTreeMap::new());
    for (attribute, ty) in attributes {
        let value = if *attribute == NAME.name { name } else { given.get(attribute) };
        object.set(attribute, convert(ty, value, &path.attribute(*attribute))?);
    }
    match TAINTS.value(&object).items().iter().position(|taint| KEY.of(taint).is_null()) {
        Some(index) => Err(format!("{} needs a key.", path.attribute(TAINTS).index(index))),
        None => Ok(object),
    }
}

fn member(object: &Value, needs: &Needs<'_>) -> Option<Member> {
    let mut member = Member { name: NAME.known(object)?.to_owned(), ..Member::default() };
    if needs.group {
        member.group = GROUP.of(object).parse().optional()?;
    }
    if !needs.label_keys.is_empty() {
        member.labels = labels(object, &needs.label_keys)?;
    }
    if needs.properties {
        member.properties = properties(object)?;
    }
    if needs.taints {
        let taints = Some(TAINTS.value(object)).filter(|taints| taints.is_wholly_known())?;
        member.taints = taints.is_set().then(|| taints.items().iter().map(taint).collect());
    }
    if needs.eligibility && ELIGIBLE.of(object).optional()? == Some(false) {
        let reason = REASON.of(object).optional()?;
        let reason = reason.unwrap_or("the hub does not count it as eligible");
        member.eligibility = Some(Eligibility::Ineligible(reason.to_owned()));
    }
    Some(member)
}

fn labels(object: &Value, keys: &BTreeSet<&str>) -> Option<Labels> {
    let read = |map: Attribute<TextMap>| texts(map.value(object), |key| keys.contains(key));
    if LABELS_ALL.value(object).is_set() {
        return read(LABELS_ALL).map(Labels::complete);
    }
    // Only the hub's members say whether they are eligible, and their `labels` are all there are.
    let is_from_hub = !ELIGIBLE.of(object).is_null();
    read(LABELS).map(if is_from_hub { Labels::complete } else { Labels::without_service_labels })
}

fn properties(object: &Value) -> Option<Option<BTreeMap<String, String>>> {
    if PROPERTIES.value(object).is_null() {
        return Some(None);
    }
    let read = |map: Attribute<TextMap>| texts(map.value(object), |_| true);
    let usage = ResourceUsage {
        capacity: read(CAPACITY)?,
        allocatable: read(ALLOCATABLE)?,
        available: read(AVAILABLE)?,
    };
    Some(Some(read(PROPERTIES)?.into_iter().chain(usage.as_properties()).collect()))
}

fn taint(object: &Value) -> Taint {
    let part =
        |part: Attribute<Text>, default: &str| part.known(object).unwrap_or(default).to_owned();
    Taint { key: part(KEY, ""), value: part(VALUE, ""), effect: part(EFFECT, Taint::NO_SCHEDULE) }
}

/// The wanted entries of a map, without the null ones. `None` if any of them is unknown.
fn texts(map: &Value, is_wanted: impl Fn(&str) -> bool) -> Option<BTreeMap<String, String>> {
    let wanted = Some(map)
        .filter(|it| !it.is_unknown())?
        .entries()
        .filter(|(key, value)| is_wanted(key) && !value.is_null());
    wanted.map(|(key, value)| Some((key.to_owned(), value.as_str()?.to_owned()))).collect()
}
