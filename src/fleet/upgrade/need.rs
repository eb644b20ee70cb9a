//! What a request comes to for one cluster.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Request;
use crate::fleet::Version;
use crate::fleet::cluster::readiness::{self, Code};
use crate::fleet::cluster::{Cluster, Offer, Route};

/// What keeps a run off a cluster that needs it.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub enum Blocker {
    Stopped,
    Busy,
    Unreadable,
    /// With the reason, as a clause about the cluster.
    NotOffered(String),
    OfferUnreadable,
    ProvisionsOwnNodes,
    /// AKS is sure to refuse it, for this reason.
    Refused(String),
}

impl Blocker {
    /// The passing condition of a cluster, if it has one. `None` stands for one that could not be
    /// read. One that has failed is not blocked, since another upgrade is how that is mended.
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

impl fmt::Display for Blocker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Stopped => "stopped",
            Self::Busy => "busy",
            Self::Unreadable => "unreadable",
            Self::NotOffered(why) => return write!(f, "not on offer: {why}"),
            Self::Refused(why) => why,
            Self::OfferUnreadable => "the upgrades on offer to it are unreadable",
            Self::ProvisionsOwnNodes => "with node auto-provisioning it needs control_plane_only",
        })
    }
}

/// What a cluster needs for a request.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Need {
    Nothing,
    Ahead(Version),
    /// A hop with no version is for node images.
    Upgrade {
        from: Version,
        hops: Vec<Option<Version>>,
    },
    /// It is behind or may be, and cannot get there.
    Blocked(Blocker),
}

impl Need {
    /// Only a cluster that is behind needs an `offer`.
    pub fn of(request: &Request, cluster: Option<&Cluster>, offer: Option<&Offer>) -> Self {
        let Some((cluster, from)) = cluster.and_then(|it| Some((it, it.version?))) else {
            return Self::Blocked(Blocker::Unreadable);
        };
        let hops = match request.version.map(|target| cluster.route(offer, target)) {
            Some(Route::AtTarget) => return Self::Nothing,
            Some(Route::PoolsBehind(_)) if request.control_plane_only => return Self::Nothing,
            None | Some(Route::PoolsBehind(_) | Route::HalfUpgraded) => vec![request.version],
            Some(Route::Ahead) => return Self::Ahead(from),
            Some(Route::Hops(hops)) => hops.iter().map(|hop| Some(hop.target)).collect(),
            Some(Route::NotOffered(why)) => {
                return Self::Blocked(Blocker::NotOffered(why.to_string()));
            }
            Some(Route::Unknown(_)) => return Self::Blocked(Blocker::OfferUnreadable),
        };
        let target = request.version.filter(|it| cluster.is_behind(*it));
        let refusal = match request.control_plane_only {
            _ if cluster.is_automatic => Some(readiness::AUTOMATIC.to_owned()),
            true => target.and_then(|it| cluster.needs_whole_upgrade(offer, it)),
            false if cluster.auto_provisions_nodes => {
                return Self::Blocked(Blocker::ProvisionsOwnNodes);
            }
            false => request.version.and_then(|it| cluster.outdated_system(it)),
        };
        refusal.map_or(Self::Upgrade { from, hops }, |why| Self::Blocked(Blocker::Refused(why)))
    }

    /// Whether the cluster is not known to be at the version, or past it.
    pub fn is_behind(&self) -> bool {
        matches!(self, Self::Upgrade { .. } | Self::Blocked(_))
    }
}
