//! What a request comes to for each member of a fleet.

use std::collections::BTreeMap;

use super::{Change, Changes, Request};
use crate::fleet::Version;
use crate::fleet::cluster::readiness::{self, Code};
use crate::fleet::cluster::{Cluster, Offer, Route};
use crate::fleet::keyword::Keyword;
use crate::fleet::rollout::Place;
use crate::fleet::run::Skip;

/// A passing condition that keeps any run off a cluster.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Blocker {
    Stopped,
    Busy,
    Unreadable,
}

impl Blocker {
    /// `None` stands for a cluster that could not be read. One that has failed is not blocked,
    /// since another upgrade is how a failed one is mended.
    pub fn of(cluster: Option<&Cluster>) -> Option<Self> {
        let Some(cluster) = cluster.filter(|it| it.version.is_some()) else {
            return Some(Self::Unreadable);
        };
        match readiness::power(cluster).or_else(|| readiness::activity(cluster))?.code {
            Code::Stopped => Some(Self::Stopped),
            Code::Busy => Some(Self::Busy),
            _ => None,
        }
    }
}

impl Keyword for Blocker {
    const ALL: &[Self] = &[Self::Stopped, Self::Busy, Self::Unreadable];

    fn as_str(self) -> &'static str {
        match self {
            Self::Stopped => "stopped",
            Self::Busy => "busy",
            Self::Unreadable => "unreadable",
        }
    }
}

/// What a cluster needs for a request.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Need {
    Nothing,
    Ahead(Version),
    /// With no hops, it needs only node images.
    Upgrade {
        from: Version,
        hops: Vec<Version>,
    },
    /// It is behind or may be, and cannot get there, for this reason.
    Blocked(String),
}

impl Need {
    /// Only a cluster that is behind needs an `offer`.
    pub fn of(request: &Request, cluster: Option<&Cluster>, offer: Option<&Offer>) -> Self {
        let Some((cluster, from)) = cluster.and_then(|it| Some((it, it.version?))) else {
            return Self::Blocked(Blocker::Unreadable.as_str().to_owned());
        };
        let hops = match request.version.map(|target| (target, cluster.route(offer, target))) {
            None => Vec::new(),
            Some((_, Route::AtTarget)) => return Self::Nothing,
            Some((_, Route::PoolsBehind(_))) if request.control_plane_only => return Self::Nothing,
            Some((target, Route::PoolsBehind(_))) => vec![target],
            Some((_, Route::Ahead)) => return Self::Ahead(from),
            Some((_, Route::Hops(hops))) => hops.iter().map(|hop| hop.target).collect(),
            Some((_, Route::NotOffered(why))) => {
                return Self::Blocked(format!("not on offer: {why}"));
            }
            Some((_, Route::Unknown(_))) => {
                return Self::Blocked("the upgrades on offer to it are unreadable".to_owned());
            }
        };
        if cluster.auto_provisions_nodes && !request.control_plane_only {
            return Self::Blocked(
                "with node auto-provisioning it needs control_plane_only".to_owned(),
            );
        }
        Self::Upgrade { from, hops }
    }

    /// Whether the cluster is not known to be at the version, or past it.
    pub fn is_behind(&self) -> bool {
        matches!(self, Self::Upgrade { .. } | Self::Blocked(_))
    }
}

/// An AKS member.
#[derive(Clone, Debug)]
pub struct Candidate {
    pub name: String,
    pub need: Need,
    pub blocker: Option<Blocker>,
}

#[derive(Debug, Default)]
pub struct Proposal {
    pub changes: Changes,
    /// Why, for each member that should be upgraded and cannot be. `changes` has it as skipped.
    pub blocked: BTreeMap<String, String>,
    /// The members that are past the version, if nobody is behind it.
    pub downgrades: BTreeMap<String, String>,
}

impl Proposal {
    /// `places` is `None` while the stages are not known. `skips` gives those of each hop.
    pub fn new(
        candidates: &[Candidate],
        places: Option<&BTreeMap<String, Vec<Place>>>,
        last_hop: Option<Version>,
        skips: impl Fn(Option<Version>) -> Vec<Skip>,
    ) -> Self {
        let mut proposal = Self::default();
        let mut skips_by_hop = BTreeMap::new();
        for Candidate { name, need, blocker } in candidates {
            let place = places.map(|places| places.get(name).and_then(|all| all.first()));
            let mut is_skipped = |hop| {
                let skips = skips_by_hop.entry(hop).or_insert_with(|| skips(hop));
                skips.iter().any(|skip| skip.covers(name, place.flatten()))
            };
            let first_hop = match need {
                Need::Upgrade { hops, .. } => hops.first().copied(),
                _ => last_hop,
            };
            let mut blocked = |why: &str| {
                proposal.blocked.insert(name.clone(), why.to_owned());
                Change::Skipped(why.to_owned())
            };
            let change = match (need, blocker) {
                (Need::Nothing, _) => continue,
                (Need::Ahead(_), _) if place == Some(None) => continue,
                (Need::Ahead(version), _) => {
                    proposal.downgrades.insert(name.clone(), format!("runs {version}"));
                    Change::Skipped(format!("already at {version}"))
                }
                _ if place == Some(None) => Change::Skipped("in no stage".to_owned()),
                _ if is_skipped(first_hop) => Change::Skipped("by a skip block".to_owned()),
                (_, Some(blocker)) => blocked(blocker.as_str()),
                (Need::Blocked(why), _) => blocked(why),
                (Need::Upgrade { from, hops }, _) => Change::Upgrade {
                    from: *from,
                    hops: hops.iter().copied().take_while(|hop| !is_skipped(Some(*hop))).collect(),
                    stage: place.flatten().map(|place| place.stage.clone()),
                },
            };
            proposal.changes.insert(name.clone(), change);
        }
        let is_behind =
            |it: &Candidate| it.need.is_behind() && it.blocker != Some(Blocker::Unreadable);
        if candidates.iter().any(is_behind) {
            proposal.downgrades.clear();
        }
        proposal
    }
}
