//! Reading the signals of the health checks on open gates.

use futures::future::try_join_all;

use super::blocks::health_check::Checks;
use crate::arm::ResourceId;
use crate::fleet::engine::{Contract, Probe, Snapshot};
use crate::fleet::health_check::Reading;
use crate::plugin::Diagnostic;
use crate::provider::health;
use crate::provider::session::Azure;

/// Puts a reading for each probe in the snapshot.
pub async fn measure(
    azure: &Azure<'_>,
    fleet: &ResourceId,
    checks: &Checks,
    probes: &[Probe],
    contract: &Contract,
    snapshot: &mut Snapshot,
) -> Result<(), Diagnostic> {
    let reads = probes.iter().map(|probe| async move {
        let signals = checks
            .get(&probe.check.index)
            .ok_or_else(|| Diagnostic::bug("A health check has no signals."))?;
        let incidents = health::incidents(azure, fleet, signals, &probe.window).await?;
        Ok::<_, Diagnostic>(
            contract.continued(&probe.check, Reading::new(&probe.window, incidents)),
        )
    });
    for (probe, reading) in probes.iter().zip(try_join_all(Vec::from_iter(reads)).await?) {
        tracing::info!("the health check {}: {reading}", probe.gate);
        snapshot.note_reading(probe, reading);
    }
    Ok(())
}
