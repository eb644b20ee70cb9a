//! The clusters behind the members, as AKS and Azure Arc keep them.

mod body;
mod clusters;
mod seed;
mod versions;

pub use self::clusters::{
    Access, Cluster, ClusterEntry, Clusters, LATEST_NODE_IMAGE, NodePool, PowerState, SIZES,
    Traits, Window,
};
pub use self::seed::ClusterSeed;
pub use self::versions::describe_region;
