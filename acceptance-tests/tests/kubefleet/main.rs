//! The provider against KubeFleet's real controllers. `make test-hub` runs these ignored tests.

mod fleet;
mod picks;
mod removals;
mod workloads;
