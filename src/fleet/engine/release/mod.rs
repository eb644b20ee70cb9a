//! Where a release differs from an upgrade.
//!
//! A staged run can skip nobody, takes no edit and never restarts after a failure. So a run always
//! has all that the placement picks, and a plan deals the members anew when it needs another.

mod deal;
mod next;
mod revisions;

pub use deal::Unfit;
pub use revisions::RUNS_KEPT;

use super::contract::Contract;

impl Contract {
    pub fn is_release(&self) -> bool {
        self.request.as_ref().is_some_and(|it| it.release.is_some())
    }
}
