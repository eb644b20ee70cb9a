//! Whether AKS still supports the versions that some clusters run.

use super::{ClusterReader, Record, Regions};
use crate::fleet::Version;
use crate::fleet::cluster::{Region, Support};
use crate::fleet::lists::some_of;
use crate::plugin::{Diagnostic, Diagnostics};
use crate::provider::schema::ids;
use crate::provider::session::Azure;

pub struct Supports(Regions);

impl Supports {
    /// Reads the clusters' regions, and warns about those that cannot be read.
    pub async fn read(
        reader: &ClusterReader,
        azure: &Azure<'_>,
        mut records: Vec<&Record>,
        report: &mut Diagnostics,
    ) -> Result<Self, Diagnostic> {
        records.retain(|record| record.id.is(ids::AKS_CLUSTER));
        let regions = reader.regions(azure, &records).await?;
        let refusals =
            regions.iter().filter_map(|(name, region)| Some((name, region.as_ref().err()?)));
        let mut refusals: Vec<_> = refusals.collect();
        refusals.sort();
        if let Some((_, why)) = refusals.first() {
            let detail = format!(
                "The Kubernetes versions of {} could not be read, so support is null for the \
                 clusters there. Reading them needs a role such as Reader on a subscription.",
                some_of(refusals.iter().map(|(name, _)| name))
            );
            report.push(Diagnostic::warning("Support is not known", detail).and(why));
        }
        Ok(Self(regions))
    }

    pub fn of(&self, record: &Record) -> Option<Support> {
        self.region(record)?.support(&record.cluster)
    }

    /// The minor version that is the next to leave support in the cluster's region, under its plan.
    pub fn next_to_leave(&self, record: &Record) -> Option<Version> {
        self.region(record)?.next_to_leave(record.cluster.plan)
    }

    /// That version, if the cluster runs it.
    pub fn ending(&self, record: &Record) -> Option<Version> {
        self.next_to_leave(record)
            .filter(|minor| record.cluster.version.is_some_and(|it| minor.includes(it)))
    }

    fn region(&self, Record { id, cluster, .. }: &Record) -> Option<&Region> {
        self.0.get(&cluster.location).filter(|_| id.is(ids::AKS_CLUSTER))?.as_deref().ok()
    }
}
