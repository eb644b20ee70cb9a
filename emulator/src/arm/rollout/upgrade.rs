//! The upgrade of one cluster.

use std::time::Duration;

use serde_json::{Value, json};
use uuid::Uuid;

use super::events::Place;
use super::step::Context;
use super::{Member, Run, RunKey, State};
use crate::aks::{Access, Cluster, LATEST_NODE_IMAGE, NodePool, PowerState, Traits, Window};
use crate::api::id::{ClusterId, Kind};
use crate::arm::{Arm, Timer};
use crate::holds::{Point, Subject};
use crate::json::Json;
use crate::settings::{LockLevel, Settings};

const UPGRADE_SECONDS: f64 = 600.0;

/// The code and the message of an error.
type Obstacle = (&'static str, String);

/// What a run makes of its clusters.
#[derive(Clone)]
pub struct Target {
    version: Option<String>,
    touches_nodes: bool,
    custom_images: Vec<String>,
    pub(super) is_consistent: bool,
}

impl Target {
    /// Reads a `managedClusterUpdate`.
    pub fn new(update: &Value) -> Self {
        let images = update.items("/nodeImageSelection/customNodeImageVersions").iter();
        Self {
            version: update.text("/upgrade/kubernetesVersion").map(String::from),
            touches_nodes: update["upgrade"]["type"] != "ControlPlaneOnly",
            custom_images: images
                .filter_map(|image| image.text("/version"))
                .map(String::from)
                .collect(),
            is_consistent: update["nodeImageSelection"]["type"] == "Consistent",
        }
    }

    /// The same with the patch that it means for one cluster, if that has reached its region.
    fn for_cluster(&self, cluster: &Traits, settings: &Settings) -> Option<Self> {
        let version = match &self.version {
            Some(wanted) => Some(cluster.resolve(wanted, settings)?),
            None => None,
        };
        Some(Self { version, ..self.clone() })
    }

    /// An image's name without its date.
    pub fn image_family(image: &str) -> &str {
        image.rsplit_once('-').map_or(image, |(family, _)| family)
    }

    fn image_for(&self, pool: &NodePool) -> &str {
        let family = Self::image_family(&pool.node_image_version);
        let custom = self.custom_images.iter().find(|image| Self::image_family(image) == family);
        custom.map_or(LATEST_NODE_IMAGE, String::as_str)
    }

    fn is_reached_by(&self, cluster: &Traits) -> bool {
        let mut pools = cluster.node_pools.iter().filter(|_| self.touches_nodes);
        match &self.version {
            Some(version) => {
                cluster.kubernetes_version == *version
                    && pools.all(|pool| cluster.pool_version(pool) == version)
            }
            None => pools.all(|pool| pool.node_image_version == self.image_for(pool)),
        }
    }

    /// Why AKS does not even begin to take a cluster to this target.
    fn refusal(&self, cluster: &Traits, settings: &Settings) -> Option<Obstacle> {
        let current = &cluster.kubernetes_version;
        let is_refused = |version: &&String| {
            let takes_any = settings.rules.upgrade_to_any_version && cluster.upgrades.is_none();
            let is_offered = cluster.offered(settings).iter().any(|(it, _)| it == *version);
            *version != current && !is_offered && (!takes_any || cluster.is_newer_than(version))
        };
        if cluster.access == Access::Missing {
            Some(("ResourceNotFound", "The cluster was not found.".into()))
        } else if cluster.power_state == PowerState::Stopped {
            Some(("OperationNotAllowed", "The cluster is stopped. Start it to upgrade it.".into()))
        } else if cluster.node_auto_provisioning && self.touches_nodes {
            let message = "With node auto-provisioning, only the control plane can be upgraded.";
            Some(("OperationNotAllowed", message.into()))
        } else if let Some(refusal) =
            self.version.as_ref().and_then(|it| self.outside_limits(cluster, it))
        {
            Some(refusal)
        } else {
            let version = self.version.as_ref().filter(is_refused)?;
            Some((
                "KubernetesUpgradeNotAllowed",
                format!("An upgrade from {current} to {version} is not on offer."),
            ))
        }
    }

    fn outside_limits(&self, cluster: &Traits, version: &str) -> Option<Obstacle> {
        let minor = |version: &str| semver::Version::parse(version).map_or(0, |it| it.minor);
        let mut pools = cluster.node_pools.iter();
        let has_channel = cluster
            .auto_upgrade_channel
            .as_deref()
            .is_some_and(|it| !["none", "node-image"].contains(&it));
        let (code, message) = match self.touches_nodes {
            true if minor(version) > 32 && pools.any(|it| it.os_sku == "Windows2019") => {
                ("OperationNotAllowed", "Windows2019 ends at 1.32.")
            }
            false if has_channel => (
                "NotAllAgentPoolOrchestratorVersionSpecifiedAndUnchanged",
                "An auto-upgrade channel is set.",
            ),
            false if pools.any(|it| minor(cluster.pool_version(it)) + 3 < minor(version)) => {
                ("NodePoolMcVersionIncompatible", "A node pool would be too far behind.")
            }
            _ => return None,
        };
        Some((code, message.into()))
    }

    fn apply_to(&self, cluster: &mut Traits) {
        for pool in &mut cluster.node_pools {
            if !self.touches_nodes {
                pool.kubernetes_version.get_or_insert_with(|| cluster.kubernetes_version.clone());
                continue;
            }
            pool.node_image_version = self.image_for(pool).into();
            pool.kubernetes_version.take_if(|_| self.version.is_some());
        }
        if let Some(version) = &self.version {
            cluster.kubernetes_version.clone_from(version);
        }
    }
}

fn lock_on(cluster: &Cluster, settings: &Settings) -> Option<Obstacle> {
    let own = format!("{}/", cluster.id).to_lowercase();
    let nodes = format!("/resourcegroups/{}/", cluster.node_resource_group()).to_lowercase();
    settings.locks.iter().find_map(|lock| {
        let scope = format!("{}/", lock.scope.trim_end_matches('/')).to_lowercase();
        let code = match lock.level {
            _ if scope.contains(&nodes) => "ResourceGroupLocked",
            LockLevel::ReadOnly if own.starts_with(&scope) => "ScopeLocked",
            _ => return None,
        };
        Some((code, format!("The scope {} is locked.", lock.scope)))
    })
}

/// An upgrade under way. It goes on even if its run is deleted.
pub struct Upgrade {
    run: RunKey,
    member: String,
    cluster: ClusterId,
    refusal: Option<Obstacle>,
}

impl Upgrade {
    pub fn subject(&self) -> Subject {
        let member = self.run.id.child(Kind::Member, &self.member);
        Subject {
            cluster_id: Some(self.cluster.to_string()),
            ..Subject::new(Point::Upgrade, "PUT", member)
        }
    }
}

impl Member {
    /// Starts the member's upgrade, unless it needs none or has to wait.
    pub(super) fn launch(&mut self, context: &mut Context<'_>, place: Place<'_>) {
        let Context { arm, run, target } = context;
        let cluster = arm.clusters.get(&self.cluster);
        let Some(target) = target.for_cluster(&cluster.traits, &arm.settings) else {
            self.progress.state = State::Pending;
            self.message = Some("Waiting for the version to reach the cluster's region.".into());
            return;
        };
        let needs_repair = cluster.traits.provisioning_state == "Failed"
            && !arm.settings.rules.skip_failed_clusters;
        if target.is_reached_by(&cluster.traits) && !needs_repair {
            self.progress.end(State::Skipped, arm.clock.now());
            self.message = Some("The cluster is at the target version already.".into());
            return arm.record("skipped", run, self, place);
        }
        if cluster.traits.maintenance_window == Window::Shut {
            self.progress.state = State::Pending;
            self.message = Some("Waiting for the cluster's maintenance window to open.".into());
            return;
        }
        // AKS shows the new versions and images as soon as it has accepted an upgrade.
        let refusal = target
            .refusal(&cluster.traits, &arm.settings)
            .or_else(|| lock_on(cluster, &arm.settings));
        if refusal.is_none() {
            target.apply_to(&mut cluster.traits);
        }
        cluster.upgrades_under_way += 1;
        let fixed = cluster.traits.upgrade_ms.or(arm.settings.upgrade_ms);
        let time =
            fixed.map_or_else(|| arm.settings.scaled(UPGRADE_SECONDS), Duration::from_millis);
        let upgrade = Upgrade {
            run: (*run).clone(),
            member: self.name.clone(),
            cluster: self.cluster.clone(),
            refusal,
        };
        arm.clock.schedule(time, Timer::Upgrade(Box::new(upgrade)));
        self.progress.begin(State::Running, arm.clock.now());
        self.operation_id = Some(Uuid::new_v4().to_string());
        self.message = None;
        arm.record(
            "started",
            run,
            self,
            Place { in_stage: place.in_stage + 1, in_group: place.in_group + 1, ..place },
        );
    }
}

impl Run {
    fn end_member(&mut self, arm: &mut Arm, name: &str, obstacle: Option<Obstacle>) {
        for stage in self.stages.iter_mut().filter(|stage| stage.scope.progress.is_under_way()) {
            let in_stage = stage.count(State::Running).saturating_sub(1);
            for group in &mut stage.groups {
                let in_group = group.count(State::Running).saturating_sub(1);
                let Some(member) = group.members.iter_mut().find(|member| member.name == name)
                else {
                    continue;
                };
                let (state, event) = match obstacle {
                    Some(_) => (State::Failed, "failed"),
                    None => (State::Completed, "completed"),
                };
                member.progress.end(state, arm.clock.now());
                member.progress.error =
                    obstacle.map(|(code, message)| json!({ "code": code, "message": message }));
                let place = Place {
                    stage: &stage.scope.name,
                    group: &group.scope.name,
                    in_stage,
                    in_group,
                };
                return arm.record(event, &self.key, member, place);
            }
        }
    }
}

impl Arm {
    pub(in crate::arm) fn end_upgrade(&mut self, upgrade: &Upgrade) {
        let cluster = self.clusters.get(&upgrade.cluster);
        cluster.upgrades_under_way = cluster.upgrades_under_way.saturating_sub(1);
        let traits = &mut cluster.traits;
        let failure = match traits.access {
            Access::Missing => Some(("ResourceNotFound", "The cluster was deleted.".into())),
            _ if traits.upgrade_error.is_empty() => None,
            _ => Some(("UpgradeFailed", traits.upgrade_error.clone())),
        };
        if upgrade.refusal.is_none() {
            traits.provisioning_state =
                if failure.is_some() { "Failed" } else { "Succeeded" }.into();
        }
        let obstacle = upgrade.refusal.clone().or(failure);
        self.wake_run(&upgrade.run, |run, arm| run.end_member(arm, &upgrade.member, obstacle));
    }
}
