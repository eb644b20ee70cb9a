//! Every field of the Fleet API that a client can write, and the read-only ones that depend on the
//! api-version.

use std::sync::LazyLock;

use super::Mutability::{CreateOnly, CreateOnlyOnPaper, ReadOnly};
use super::{Field, Shape, TextRule, field, read_only};
use crate::api::id::{ClusterId, Kind, Parts, segments};
use crate::api::quantity::Quantity;
use crate::api::selector::{Selector, is_label_key, is_label_value};
use crate::api::version::Api::{self, Current, Preview, Spring2025};

pub const WEEKDAYS: [&str; 7] =
    ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];

/// The body of one kind of object.
pub fn of(kind: Kind) -> &'static Shape {
    static FLEET: LazyLock<Shape> = LazyLock::new(fleet);
    static MEMBER: LazyLock<Shape> = LazyLock::new(member);
    static STRATEGY: LazyLock<Shape> = LazyLock::new(|| resource([], [strategy().required()]));
    static RUN: LazyLock<Shape> = LazyLock::new(run);
    static GATE: LazyLock<Shape> =
        LazyLock::new(|| resource([], [read_only("scheduledStartProperties").since(Preview)]));
    static PROFILE: LazyLock<Shape> = LazyLock::new(profile);
    static NAMESPACE: LazyLock<Shape> = LazyLock::new(namespace);
    static MESH: LazyLock<Shape> =
        LazyLock::new(|| resource([], [member_selector(), read_only("status")]));
    match kind {
        Kind::Fleet => &FLEET,
        Kind::Member => &MEMBER,
        Kind::Strategy => &STRATEGY,
        Kind::Run => &RUN,
        Kind::Gate => &GATE,
        Kind::Profile => &PROFILE,
        Kind::Namespace => &NAMESPACE,
        Kind::Mesh => &MESH,
    }
}

pub fn is_name(text: &str, longest: usize) -> bool {
    (1..=longest).contains(&text.len())
        && text.trim_matches('-') == text
        && text.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'))
}

/// A number of members, given outright or as a percentage.
#[derive(Clone, Copy)]
pub enum Limit {
    Count(usize),
    Percent(usize),
}

impl Limit {
    pub fn parse(text: &str) -> Option<Self> {
        let digits = text.strip_suffix('%').unwrap_or(text);
        let number = digits.parse::<i32>().ok().filter(|number| number.to_string() == digits)?;
        let number = number.try_into().ok()?;
        if digits == text {
            Some(Self::Count(number))
        } else {
            (number <= 100).then_some(Self::Percent(number))
        }
    }
}

/// The minutes in `HH:MM`.
pub fn minutes(text: &str) -> Option<i64> {
    let (hours, minutes) = text.split_once(':')?;
    let (hours, minutes): (u8, u8) = (hours.parse().ok()?, minutes.parse().ok()?);
    let is_exact = hours < 24 && minutes < 60 && format!("{hours:02}:{minutes:02}") == text;
    is_exact.then(|| i64::from(hours) * 60 + i64::from(minutes))
}

/// The minutes in `+HH:MM` or `-HH:MM`.
pub fn offset_minutes(text: &str) -> Option<i64> {
    let size = minutes(text.strip_prefix(['+', '-'])?).filter(|size| *size <= 14 * 60)?;
    Some(if text.starts_with('-') { -size } else { size })
}

fn is_id(text: &str, resource_type: &str) -> bool {
    text.starts_with('/')
        && Parts::of(&segments(text)).is_some_and(|parts| parts.is_a(resource_type))
}

fn is_version(text: &str, parts: &[usize]) -> bool {
    parts.contains(&text.split('.').count())
        && text.split('.').all(|part| part.parse::<u16>().is_ok())
}

const fn rule(expected: &'static str, allows: fn(&str) -> bool) -> TextRule {
    TextRule { expected, allows }
}

const ANY_TEXT: TextRule = rule("text", |_| true);
const SOME_TEXT: TextRule = rule("some text", |text| !text.is_empty());
const NAME: TextRule =
    rule("1 to 50 lower-case letters, digits and inner hyphens", |text| is_name(text, 50));
const LABEL_KEY: TextRule = rule("a Kubernetes label key", is_label_key);
const QUANTITY: TextRule = rule("a Kubernetes quantity", |text| Quantity::parse(text).is_some());
const SUBNET: TextRule =
    rule("a subnet's id", |text| is_id(text, "Microsoft.Network/virtualNetworks/subnets"));
const STRATEGY_ID: TextRule =
    rule("an update strategy's id", |text| is_id(text, &Kind::Strategy.resource_type()));

fn text(name: &'static str, rule: TextRule) -> Field {
    field(name, Shape::Text(rule))
}

fn choice(name: &'static str, values: &[&'static str]) -> Field {
    choice_with(name, values, &[])
}

fn choice_with(
    name: &'static str,
    values: &[&'static str],
    later: &[(&'static str, Api)],
) -> Field {
    let values = values.iter().map(|value| (*value, Api::Original));
    field(name, Shape::Choice(values.chain(later.iter().copied()).collect()))
}

fn object(name: &'static str, fields: impl Into<Vec<Field>>) -> Field {
    field(name, Shape::Object(fields.into()))
}

fn objects(name: &'static str, most: usize, fields: impl IntoIterator<Item = Field>) -> Field {
    field(name, Shape::List(Box::new(Shape::Object(fields.into_iter().collect())), most))
}

fn texts(name: &'static str, most: usize, rule: TextRule) -> Field {
    field(name, Shape::List(Box::new(Shape::Text(rule)), most))
}

fn map(name: &'static str, keys: TextRule, values: TextRule) -> Field {
    field(name, Shape::Map(keys, Box::new(Shape::Text(values))))
}

fn labels(name: &'static str) -> Field {
    map(name, LABEL_KEY, rule("a Kubernetes label value", is_label_value))
}

fn resource(
    top: impl IntoIterator<Item = Field>,
    properties: impl IntoIterator<Item = Field>,
) -> Shape {
    let properties: Vec<Field> =
        properties.into_iter().chain([read_only("provisioningState")]).collect();
    // The store sets these four, whatever a client sends.
    let envelope = ["id", "name", "type", "eTag"].map(|name| field(name, Shape::Any));
    let own = [read_only("systemData"), object("properties", properties)];
    Shape::Object(envelope.into_iter().chain(top).chain(own).collect())
}

fn location_and_tags() -> [Field; 2] {
    let region = rule("a region", |text| {
        !text.trim().is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || c == ' ')
    });
    let key = rule("1 to 512 characters, none of <>%&\\?/", |text| {
        (1..=512).contains(&text.chars().count())
            && (text.starts_with("hidden")
                || text.starts_with("link")
                || !text.contains(['<', '>', '%', '&', '\\', '?', '/']))
    });
    let value = rule("at most 256 characters", |text| text.chars().count() <= 256);
    [text("location", region).required().with(CreateOnly), map("tags", key, value)]
}

fn fleet() -> Shape {
    let identity_id = rule("a user-assigned identity's id", |text| {
        is_id(text, "Microsoft.ManagedIdentity/userAssignedIdentities")
    });
    let assigned = Shape::Object(vec![read_only("principalId"), read_only("clientId")]);
    let identity = [
        choice("type", &["None", "SystemAssigned", "UserAssigned", "SystemAssigned, UserAssigned"])
            .required(),
        field("userAssignedIdentities", Shape::Map(identity_id, Box::new(assigned))),
        read_only("principalId"),
        read_only("tenantId"),
    ];
    let access = [
        field("enablePrivateCluster", Shape::Flag),
        field("enableVnetIntegration", Shape::Flag).since(Spring2025),
        text("subnetId", SUBNET).since(Spring2025),
    ];
    let dns_prefix = rule("1 to 54 letters, digits and inner hyphens", |text| {
        is_name(&text.to_ascii_lowercase(), 54)
    });
    let hub = [
        text("dnsPrefix", dns_prefix).with(CreateOnly),
        object("apiServerAccessProfile", access).with(CreateOnly),
        object("agentProfile", [text("subnetId", SUBNET), text("vmSize", SOME_TEXT)])
            .with(CreateOnly),
        read_only("fqdn"),
        read_only("portalFqdn"),
        read_only("kubernetesVersion"),
    ];
    resource(
        location_and_tags().into_iter().chain([object("identity", identity)]),
        [object("hubProfile", hub), read_only("status").since(Spring2025)],
    )
}

fn member() -> Shape {
    let cluster = rule("an AKS or Arc cluster's id", |text| {
        text.starts_with('/') && ClusterId::parse(text).is_some()
    });
    let properties = [
        text("clusterResourceId", cluster).required().with(CreateOnly),
        text("group", NAME),
        // The member's own rules check these, because the service's labels may be too long.
        map("labels", LABEL_KEY, ANY_TEXT).since(Current),
        read_only("status").since(Spring2025),
        read_only("meshProperties").since(Preview),
    ];
    resource([], properties)
}

fn member_selector() -> Field {
    let selector = rule("a label selector of at most 512 characters", |text| {
        text.len() <= 512 && Selector::parse(text).is_some()
    });
    object("memberSelector", [text("byLabel", selector).required()]).since(Preview)
}

fn gates(name: &'static str) -> Field {
    let schedule = [
        choice("startDay", &WEEKDAYS).required(),
        text("startTime", rule("HH:MM", |text| minutes(text).is_some())).required(),
        text("utcOffset", rule("from -14:00 to +14:00", |text| offset_minutes(text).is_some()))
            .required(),
    ];
    let gate = [
        choice_with("type", &["Approval"], &[("ScheduledStart", Preview)]).required(),
        text(
            "displayName",
            rule("1 to 100 characters", |text| (1..=100).contains(&text.chars().count())),
        ),
        object("scheduledStartConfiguration", schedule).since(Preview).with(CreateOnlyOnPaper),
    ];
    objects(name, usize::MAX, gate).since(Current)
}

/// What stages and groups have in common.
fn scope() -> [Field; 6] {
    let concurrency = rule("a whole number from 1, or 1% to 100%", |text| {
        matches!(Limit::parse(text), Some(Limit::Count(1..) | Limit::Percent(1..)))
    });
    let failures =
        rule("a whole number from 0, or 0% to 100%", |text| Limit::parse(text).is_some());
    [
        text("name", NAME).required(),
        text("maxConcurrency", concurrency).since(Current),
        text("maxAllowedFailures", failures).since(Preview),
        member_selector().with(CreateOnlyOnPaper),
        gates("beforeGates"),
        gates("afterGates"),
    ]
}

fn strategy() -> Field {
    let own = [objects("groups", 50, scope()), field("afterStageWaitInSeconds", Shape::Count)];
    object("strategy", [objects("stages", usize::MAX, scope().into_iter().chain(own))])
}

fn run() -> Shape {
    let upgrade = [
        choice("type", &["Full", "NodeImageOnly", "ControlPlaneOnly"]).required(),
        text(
            "kubernetesVersion",
            rule("major.minor or major.minor.patch", |text| is_version(text, &[2, 3])),
        ),
    ];
    let images = [
        choice_with("type", &["Latest", "Consistent"], &[("Custom", Spring2025)]).required(),
        objects("customNodeImageVersions", usize::MAX, [text("version", SOME_TEXT).required()]),
    ];
    let update = [
        object("upgrade", upgrade).required(),
        object("nodeImageSelection", images).with(CreateOnlyOnPaper),
    ];
    let progress = || {
        let current = ["maxConcurrency", "beforeGates", "afterGates"]
            .map(|name| read_only(name).since(Current));
        current.into_iter().chain(
            ["maxAllowedFailures", "failureCount"].map(|name| read_only(name).since(Preview)),
        )
    };
    let stages =
        objects("stages", usize::MAX, progress().chain([objects("groups", 50, progress())]));
    let properties = [
        object("managedClusterUpdate", update).required(),
        text("updateStrategyId", STRATEGY_ID),
        strategy(),
        read_only("autoUpgradeProfileId").since(Spring2025),
        object("status", [stages, read_only("failureCount").since(Preview)]).with(ReadOnly),
    ];
    resource([], properties)
}

fn profile() -> Shape {
    let later = [("TargetKubernetesVersion", Current), ("SecurityPatch", Preview)];
    let properties = [
        choice_with("channel", &["Stable", "Rapid", "NodeImage"], &later).required(),
        text("updateStrategyId", STRATEGY_ID).with(CreateOnly),
        object("nodeImageSelection", [choice("type", &["Latest", "Consistent"]).required()])
            .with(CreateOnly),
        field("disabled", Shape::Flag),
        text("targetKubernetesVersion", rule("major.minor", |text| is_version(text, &[2])))
            .since(Current),
        field("longTermSupport", Shape::Flag).since(Current),
        object("autoUpgradeProfileStatus", [read_only("lastTriggerMessage").since(Preview)])
            .with(ReadOnly),
    ];
    resource([], properties)
}

fn placement_policy() -> Field {
    let label_expression = [
        text("key", LABEL_KEY).required(),
        choice("operator", &["In", "NotIn", "Exists", "DoesNotExist"]).required(),
        texts("values", usize::MAX, ANY_TEXT),
    ];
    let property_expression = [
        text("name", SOME_TEXT).required(),
        choice("operator", &["Gt", "Ge", "Eq", "Ne", "Lt", "Le"]).required(),
        texts("values", 1, QUANTITY).required(),
    ];
    let term = [
        object(
            "labelSelector",
            [labels("matchLabels"), objects("matchExpressions", usize::MAX, label_expression)],
        ),
        object(
            "propertySelector",
            [objects("matchExpressions", usize::MAX, property_expression).required()],
        ),
    ];
    let terms = objects("clusterSelectorTerms", 10, term).required();
    let affinity = object(
        "clusterAffinity",
        [object("requiredDuringSchedulingIgnoredDuringExecution", [terms])],
    );
    let toleration = [
        text("key", ANY_TEXT),
        choice("operator", &["Equal", "Exists"]),
        text("value", ANY_TEXT),
        choice("effect", &["NoSchedule"]),
    ];
    let policy = [
        choice("placementType", &["PickAll", "PickFixed"]),
        texts("clusterNames", 100, NAME),
        object("affinity", [affinity]),
        objects("tolerations", 100, toleration),
    ];
    object("policy", policy)
}

fn namespace() -> Shape {
    let quota =
        ["cpuRequest", "cpuLimit", "memoryRequest", "memoryLimit"].map(|name| text(name, QUANTITY));
    let network = ["ingress", "egress"]
        .map(|name| choice(name, &["AllowAll", "DenyAll", "AllowSameNamespace"]));
    let settings = [
        labels("labels"),
        map(
            "annotations",
            rule("an annotation key", |text| is_label_key(&text.to_lowercase())),
            ANY_TEXT,
        ),
        object("defaultResourceQuota", quota),
        object("defaultNetworkPolicy", network),
    ];
    let rollout = [
        choice("type", &["RollingUpdate", "External"]),
        object("clusterUpdateStrategy", [text("name", SOME_TEXT)]),
    ];
    let placement = [placement_policy(), object("rolloutStrategy", rollout).since(Preview)];
    let propagation = [
        choice("type", &["Placement"]).required(),
        object("placementProfile", [object("defaultClusterResourcePlacement", placement)]),
    ];
    let properties = [
        choice("adoptionPolicy", &["Never", "IfIdentical", "Always"]).required(),
        choice("deletePolicy", &["Keep", "Delete"]).required(),
        object("managedNamespaceProperties", settings),
        object("propagationPolicy", propagation),
        read_only("status"),
        read_only("portalFqdn"),
    ];
    resource(location_and_tags(), properties)
}
