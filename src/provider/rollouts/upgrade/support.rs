//! The warning about versions that have left support, or are the next to.

use crate::fleet::Version;
use crate::fleet::cluster::Support;
use crate::fleet::engine::Fleet;
use crate::fleet::lists::by_cause;
use crate::plugin::Diagnostic;
use crate::provider::schema::ids;
use crate::provider::session::clusters::{Record, Supports};
use crate::provider::session::{Azure, Session};

/// `None` too if the regions' versions cannot be read.
pub async fn warning(
    session: &Session,
    azure: &Azure<'_>,
    fleet: &Fleet,
    target: Option<Version>,
) -> Option<Diagnostic> {
    let ids: Vec<_> =
        fleet.clusters.iter().map(|(name, it)| (name, ids::of_cluster(&it.id))).collect();
    let reader = session.clusters.reader();
    let clusters = reader.read(azure, ids.iter().map(|it| &it.1)).await.ok()?;
    let records =
        ids.iter().filter_map(|(name, id)| Some((*name, &**clusters.get(id)?.as_ref().ok()?)));
    let records: Vec<(_, &Record)> = records.collect();
    let all = records.iter().map(|it| it.1).collect();
    let supports = Supports::read(&reader, azure, all, &mut Vec::new()).await.ok()?;

    let causes = records.iter().filter_map(|(name, record)| {
        let own = record.cluster.version?.without_patch();
        let target = target.map(Version::without_patch).filter(|it| *it > own);
        let cause = match target {
            Some(it) if target == supports.next_to_leave(record) => {
                format!("the target {it} is the next to leave support")
            }
            _ if supports.of(record) == Some(Support::Unsupported) => {
                format!("{own} has left support")
            }
            _ => format!("{} is the next to leave support", supports.ending(record)?),
        };
        Some((*name, cause))
    });
    let advice = "AKS's API gives no dates. They are in its Kubernetes release calendar.";
    Some(Diagnostic::listing("Support for some versions is ending", by_cause(causes))?.and(advice))
}
