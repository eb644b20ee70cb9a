//! The configured provider: its settings, its clients, and what the resources of one plan share.

pub mod clusters;
pub mod errors;
pub mod hub;
pub mod pending;
mod recent;
pub mod roster;
pub mod runs;
mod settings;
pub mod tags;
pub mod versions;

use std::time::Duration;

use tokio_util::sync::CancellationToken;

pub use settings::ProviderBlock;

use crate::arm::{Client, Deadline};
use crate::plugin::Diagnostic;
use clusters::SharedReader;
use hub::Hubs;
use roster::Rosters;
use tags::TagPolicy;

/// How long we may still ask what exists after work has failed, timed out or been interrupted.
const CLEANUP_TIMEOUT: Duration = Duration::from_secs(10);

/// What every call is given. Making one does no I/O.
pub struct Session {
    /// The client, or the name of a setting that is not known until apply.
    arm: Result<Client, &'static str>,
    /// `None` while it is unknown.
    api_version: Option<String>,
    pub(super) tags: TagPolicy,
    hubs: Hubs,
    pub(super) rosters: Rosters,
    pub(super) clusters: SharedReader,
    pub(super) pending: pending::Pending,
    runs: runs::RecentRuns,
    stop: CancellationToken,
}

/// Azure, for as long as one operation may take.
#[derive(Clone)]
pub struct Azure<'a> {
    pub arm: &'a Client,
    pub deadline: Deadline,
}

impl Session {
    pub(super) fn new(
        arm: Result<Client, &'static str>,
        api_version: Option<String>,
        tags: TagPolicy,
        stop: CancellationToken,
    ) -> Self {
        Self {
            arm,
            api_version,
            tags,
            hubs: Hubs::default(),
            rosters: Rosters::default(),
            clusters: SharedReader::default(),
            pending: Default::default(),
            runs: Default::default(),
            stop,
        }
    }

    /// Starts the clock on an operation. It fails while a provider setting is unknown.
    pub(super) fn azure(&self, limit: Duration) -> Result<Azure<'_>, Diagnostic> {
        let arm = self.arm.as_ref().map_err(|setting| {
            Diagnostic::error(
                "The provider's settings are not known yet",
                format!(
                    "Azure cannot be read until {setting} is known. Make this block depend on \
                     what {setting} comes from, with depends_on, or apply that first with -target."
                ),
            )
        })?;
        Ok(Azure { arm, deadline: Deadline::new(limit, self.stop.clone()) })
    }

    /// The warning for a refresh that must be skipped, if a provider setting is unknown.
    pub(super) fn cannot_refresh(&self) -> Option<Diagnostic> {
        let setting = self.arm.as_ref().err()?;
        Some(Diagnostic::warning(
            "Not refreshed",
            format!(
                "The provider's {setting} is not known until apply, so this plan shows no change \
                 that was made outside. The apply will not overwrite such a change."
            ),
        ))
    }
}

impl Azure<'_> {
    /// A short new lease that Ctrl-C does not end, to record what exists after work has stopped.
    pub fn for_cleanup(&self) -> Self {
        Self { arm: self.arm, deadline: Deadline::new(CLEANUP_TIMEOUT, CancellationToken::new()) }
    }
}
