//! The hub's custom resources, cut down to the fields that the provider uses.
//!
//! A test checks that each type, default and allowed value here is also KubeFleet's.

use serde_json::{Value, json};

/// The group of placements and overrides.
const PLACEMENT_GROUP: &str = "placement.kubernetes-fleet.io";

/// One custom resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Definition {
    group: &'static str,
    kind: &'static str,
    /// The version that is stored, and the only one that is served here.
    version: &'static str,
}

impl Definition {
    /// Where a cluster keeps its definitions.
    pub const COLLECTION: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";

    pub const MEMBER: Self =
        Self { group: "cluster.kubernetes-fleet.io", kind: "MemberCluster", version: "v1beta1" };
    pub const OLDER_MEMBER: Self =
        Self { group: "fleet.azure.com", kind: "MemberCluster", version: "v1alpha1" };
    pub const PLACEMENTS: [Self; 2] =
        [Self::placing("ClusterResourcePlacement"), Self::placing("ResourcePlacement")];
    pub const OVERRIDES: [Self; 2] =
        [Self::placing("ClusterResourceOverride"), Self::placing("ResourceOverride")];
    pub const BINDINGS: [Self; 2] =
        [Self::placing("ClusterResourceBinding"), Self::placing("ResourceBinding")];
    pub const SNAPSHOTS: [Self; 2] =
        [Self::placing("ClusterResourceSnapshot"), Self::placing("ResourceSnapshot")];
    pub const STRATEGIES: [Self; 2] =
        [Self::placing("ClusterStagedUpdateStrategy"), Self::placing("StagedUpdateStrategy")];
    pub const RUNS: [Self; 2] =
        [Self::placing("ClusterStagedUpdateRun"), Self::placing("StagedUpdateRun")];
    pub const APPROVALS: [Self; 2] =
        [Self::placing("ClusterApprovalRequest"), Self::placing("ApprovalRequest")];
    pub const EVICTION: Self = Self::placing("ClusterResourcePlacementEviction");
    pub const BUDGET: Self = Self::placing("ClusterResourcePlacementDisruptionBudget");
    pub const WORK: Self = Self::placing("Work");
    /// A placement that lacks the fields of `v1beta1`.
    pub const PLACEMENT_AT_V1: Self = Self { version: "v1", ..Self::PLACEMENTS[0] };

    const fn placing(kind: &'static str) -> Self {
        Self { group: PLACEMENT_GROUP, kind, version: "v1beta1" }
    }

    /// All that a hub serves.
    pub fn all() -> Vec<Self> {
        let pairs = [
            Self::PLACEMENTS,
            Self::OVERRIDES,
            Self::BINDINGS,
            Self::SNAPSHOTS,
            Self::STRATEGIES,
            Self::RUNS,
            Self::APPROVALS,
        ];
        let others = [Self::MEMBER, Self::OLDER_MEMBER, Self::WORK, Self::EVICTION, Self::BUDGET];
        [&others, pairs.as_flattened()].concat()
    }

    /// Of two kinds with one meaning, the one for objects in `namespace`.
    pub fn in_scope([cluster, namespaced]: [Self; 2], namespace: Option<&str>) -> Self {
        if namespace.is_some() { namespaced } else { cluster }
    }

    pub fn object(self, metadata: Value, spec: Value) -> Value {
        json!({ "apiVersion": self.api_version(), "kind": self.kind, "metadata": metadata, "spec": spec })
    }

    pub fn kind(self) -> &'static str {
        self.kind
    }

    pub fn api_version(self) -> String {
        format!("{}/{}", self.group, self.version)
    }

    /// The path of its objects in one namespace, or in all.
    pub fn collection(self, namespace: Option<&str>) -> String {
        let scope = namespace.map(|name| format!("/namespaces/{name}")).unwrap_or_default();
        format!("/apis/{}{scope}/{}", self.api_version(), self.plural())
    }

    /// The path of one of its objects.
    pub fn path_of(self, object: &Value) -> String {
        let [namespace, name] = ["namespace", "name"].map(|part| object["metadata"][part].as_str());
        format!("{}/{}", self.collection(namespace), name.unwrap_or_default())
    }

    /// Our own `CustomResourceDefinition`.
    pub fn manifest(self) -> Value {
        let is_namespaced = !self.kind.contains("Cluster");
        let schema = match self.kind {
            "MemberCluster" => member(self == Self::OLDER_MEMBER),
            "ClusterResourceBinding" | "ResourceBinding" => binding(),
            "Work" | "ClusterResourceSnapshot" | "ResourceSnapshot" => {
                object([("spec", any_object())])
            }
            "ClusterStagedUpdateStrategy" | "StagedUpdateStrategy" => strategy(),
            "ClusterStagedUpdateRun" | "StagedUpdateRun" => run(),
            "ClusterApprovalRequest" | "ApprovalRequest" => {
                with_status(texts(&["parentStageRollout!", "targetStage!"]))
            }
            "ClusterResourcePlacementEviction" => {
                with_status(texts(&["placementName!", "clusterName!"]))
            }
            "ClusterResourcePlacementDisruptionBudget" => object([(
                "spec!",
                object([("minAvailable", amount()), ("maxUnavailable", amount())]),
            )]),
            "ClusterResourceOverride" => an_override("clusterResourceSelectors!", selector()),
            "ResourceOverride" => {
                an_override("resourceSelectors!", texts(&["group!", "version!", "kind!", "name!"]))
            }
            _ => placement(self.version == "v1beta1"),
        };
        let subresources = schema["properties"].get("status").map(|_| json!({ "status": {} }));
        json!({
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": { "name": format!("{}.{}", self.plural(), self.group) },
            "spec": {
                "group": self.group,
                "names": { "kind": self.kind, "plural": self.plural() },
                "scope": if is_namespaced { "Namespaced" } else { "Cluster" },
                "versions": [{
                    "name": self.version, "served": true, "storage": true,
                    "schema": { "openAPIV3Schema": schema }, "subresources": subresources,
                }],
            },
        })
    }

    pub fn plural(self) -> String {
        format!("{}s", self.kind.to_lowercase().replace("strategy", "strategie"))
    }
}

fn member(is_older: bool) -> Value {
    let taint = object([("key!", text()), ("value", text()), ("effect!", one_of("NoSchedule"))]);
    let own = if is_older { ("state!", text()) } else { ("taints", list(taint)) };
    let spec = object([
        ("identity!", texts(&["kind!", "name!", "namespace", "apiGroup"])),
        ("heartbeatPeriodSeconds", integer_or(60)),
        own,
    ]);
    with_status(spec)
}

fn placement(is_beta: bool) -> Value {
    let amount = or(amount(), "25%");
    let rolling_update = object([
        ("maxUnavailable", amount.clone()),
        ("maxSurge", amount),
        ("unavailablePeriodSeconds", integer_or(60)),
    ]);
    let apply_strategy = object([
        ("type", first_of("ClientSideApply ServerSideApply ReportDiff")),
        ("whenToApply", first_of("Always IfNotDrifted")),
        ("whenToTakeOver", first_of("Always IfNoDiff Never")),
        ("comparisonOption", first_of("PartialComparison FullComparison")),
        ("allowCoOwnership", of_type("boolean")),
        ("serverSideApplyConfig", object([("force", of_type("boolean"))])),
    ]);
    let mut strategy = vec![
        ("type", first_of("RollingUpdate External")),
        ("rollingUpdate", rolling_update),
        ("applyStrategy", apply_strategy),
    ];
    let delete_strategy = object([("propagationPolicy", first_of("Delete Abandon"))]);
    let report_back = object([
        ("type!", first_of("Disabled Mirror")),
        ("destination", one_of("OriginalResource WorkAPI")),
    ]);
    if is_beta {
        strategy.extend([("deleteStrategy", delete_strategy), ("reportBackStrategy", report_back)]);
    }
    let spec = object([
        ("resourceSelectors!", list(selector())),
        ("policy", policy()),
        ("strategy", object(strategy)),
        ("revisionHistoryLimit", integer_or(10)),
        ("statusReportingScope", first_of("ClusterScopeOnly NamespaceAccessible")),
    ]);
    with_status(spec)
}

fn policy() -> Value {
    let preference = object([("weight!", of_type("integer")), ("preference!", term())]);
    let affinity = object([
        ("requiredDuringSchedulingIgnoredDuringExecution", cluster_selector()),
        ("preferredDuringSchedulingIgnoredDuringExecution", list(preference)),
    ]);
    let spread = object([
        ("topologyKey!", text()),
        ("maxSkew", integer_or(1)),
        ("whenUnsatisfiable", first_of("DoNotSchedule ScheduleAnyway")),
    ]);
    let toleration = object([
        ("key", text()),
        ("operator", first_of("Equal Exists")),
        ("value", text()),
        ("effect", one_of("NoSchedule")),
    ]);
    object([
        ("placementType", unchangeable(first_of("PickAll PickN PickFixed"))),
        ("clusterNames", list(text())),
        ("numberOfClusters", of_type("integer")),
        ("affinity", object([("clusterAffinity", affinity)])),
        ("topologySpreadConstraints", list(spread)),
        ("tolerations", list(toleration)),
    ])
}

fn an_override(selectors: &str, selector: Value) -> Value {
    let patch = object([
        ("op!", one_of("add remove replace")),
        ("path!", text()),
        ("value", json!({ "x-kubernetes-preserve-unknown-fields": true })),
    ]);
    let rule = object([
        ("clusterSelector", cluster_selector()),
        ("overrideType", first_of("JSONPatch Delete")),
        ("jsonPatchOverrides", list(patch)),
    ]);
    let placement = object([("name!", text()), ("scope", first_of("Cluster Namespaced"))]);
    let spec = object([
        (selectors, list(selector)),
        ("placement", unchangeable(placement)),
        ("policy!", object([("overrideRules!", list(rule))])),
    ]);
    object([("spec!", spec)])
}

fn strategy() -> Value {
    let tasks = list(object([("type!", one_of("TimedWait Approval")), ("waitTime", text())]));
    let stage = object([
        ("name!", text()),
        ("labelSelector", labels()),
        ("sortingLabelKey", text()),
        ("maxConcurrency", or(amount(), 1)),
        ("beforeStageTasks", tasks.clone()),
        ("afterStageTasks", tasks),
    ]);
    object([("spec!", object([("stages!", list(stage))]))])
}

fn run() -> Value {
    let names = ["placementName!", "stagedRolloutStrategyName!", "resourceSnapshotIndex"];
    let names = names.map(|name| (name, unchangeable(text())));
    with_status(object(names.into_iter().chain([("state", first_of("Initialize Run Stop"))])))
}

fn binding() -> Value {
    let score = ["affinityScore", "priorityScore"].map(|name| (name, of_type("integer")));
    let decision = object([
        ("clusterName!", text()),
        ("reason!", text()),
        ("selected!", of_type("boolean")),
        ("clusterScore", object(score)),
    ]);
    let names =
        ["state!", "targetCluster!", "resourceSnapshotName!", "schedulingPolicySnapshotName!"];
    let spec = names.map(|name| (name, text())).into_iter().chain([("clusterDecision!", decision)]);
    object([("spec!", object(spec))])
}

fn selector() -> Value {
    let scope = first_of("NamespaceWithResources NamespaceOnly NamespaceWithResourceSelectors");
    let names = ["group!", "version!", "kind!", "name"].map(|name| (name, text()));
    object(names.into_iter().chain([("labelSelector", labels()), ("selectionScope", scope)]))
}

fn cluster_selector() -> Value {
    object([("clusterSelectorTerms!", list(term()))])
}

fn term() -> Value {
    let test = object([("name!", text()), ("operator!", text()), ("values!", list(text()))]);
    let sorter = object([("name!", text()), ("sortOrder!", one_of("Ascending Descending"))]);
    object([
        ("labelSelector", labels()),
        ("propertySelector", object([("matchExpressions!", list(test))])),
        ("propertySorter", sorter),
    ])
}

fn labels() -> Value {
    let test = object([("key!", text()), ("operator!", text()), ("values", list(text()))]);
    let exact = json!({ "type": "object", "additionalProperties": text() });
    object([("matchLabels", exact), ("matchExpressions", list(test))])
}

/// A name that ends in `!` is required.
fn object<'a>(fields: impl IntoIterator<Item = (&'a str, Value)>) -> Value {
    let (mut schema, mut required) = (of_type("object"), Vec::new());
    for (name, field) in fields {
        required.extend(name.strip_suffix('!'));
        schema["properties"][name.trim_end_matches('!')] = field;
    }
    schema["required"] = json!(required);
    schema
}

fn with_status(spec: Value) -> Value {
    object([("spec!", spec), ("status", any_object())])
}

fn amount() -> Value {
    json!({ "x-kubernetes-int-or-string": true })
}

fn or(mut schema: Value, default: impl Into<Value>) -> Value {
    schema["default"] = default.into();
    schema
}

fn texts(names: &[&str]) -> Value {
    object(names.iter().map(|name| (*name, text())))
}

fn any_object() -> Value {
    json!({ "type": "object", "x-kubernetes-preserve-unknown-fields": true })
}

fn list(items: Value) -> Value {
    json!({ "type": "array", "items": items })
}

fn of_type(name: &str) -> Value {
    json!({ "type": name })
}

fn text() -> Value {
    of_type("string")
}

fn integer_or(default: i64) -> Value {
    or(of_type("integer"), default)
}

fn one_of(words: &str) -> Value {
    json!({ "type": "string", "enum": words.split(' ').collect::<Vec<_>>() })
}

/// One of `words`, of which the first is the default.
fn first_of(words: &str) -> Value {
    let mut schema = one_of(words);
    schema["default"] = schema["enum"][0].clone();
    schema
}

fn unchangeable(mut schema: Value) -> Value {
    schema["x-kubernetes-validations"] = json!([{ "rule": "self == oldSelf" }]);
    schema
}
