//! Members that are in the fleet already, and that a membership does not own.

use std::collections::HashSet;

use super::Membership;
use super::changes::has_other_cluster;
use super::fields::{ADOPT_EXISTING, MEMBERS};
use super::members::Members;
use crate::arm::Phase;
use crate::fleet::lists::some_of;
use crate::plugin::{Diagnostic, Value};
use crate::provider::lifecycle::{Call, phase_in};
use crate::provider::schema::ids::{self, FLEET_ID};
use crate::provider::session::errors::failed_to;

/// So many names are looked up singly, which costs less than the list of a large fleet.
const FEW: usize = 10;

/// Those that have the name of a member which is to join.
#[derive(Default)]
pub struct Existing {
    pub adopted: Members,
    /// They have the same cluster, and `adopt_existing` is not set.
    pub unadopted: Vec<String>,
    pub with_other_cluster: Vec<String>,
}

impl Membership {
    pub async fn existing(
        &self,
        call: &mut Call<'_>,
        planned: &Value,
        mut names: Vec<&String>,
    ) -> Result<Existing, Diagnostic> {
        let fleet = ids::required(planned, FLEET_ID, ids::FLEET)?;
        if names.len() > FEW {
            let roster = call.session.roster(&call.azure, &fleet).await;
            let roster = roster.map_err(failed_to("list the members of", &fleet))?;
            let taken = roster.iter().flat_map(|it| &it.members).map(|it| &it.name);
            let taken: HashSet<_> = taken.collect();
            names.retain(|name| taken.contains(name));
        }
        let entry = |name: &str| MEMBERS.value(planned).get(name);
        let asked =
            names.into_iter().map(|it| (it.clone(), self.recorded(planned, it, entry(it)).into()));
        let mut existing = Existing::default();
        for (name, member) in self.refresh(call, asked.collect()).await? {
            match phase_in(&member.value) {
                Phase::Deleting => {}
                _ if has_other_cluster(&member.value, entry(&name)) => {
                    existing.with_other_cluster.push(name)
                }
                _ if ADOPT_EXISTING.of(planned).known() == Some(false) => {
                    existing.unadopted.push(name)
                }
                _ => drop(existing.adopted.insert(name, member)),
            }
        }
        Ok(existing)
    }
}

impl Existing {
    /// Says why some of them cannot be had, if so.
    pub fn obstacle(&self) -> Option<String> {
        let unadopted = format!(
            "These are in the fleet with the same clusters: {}. To take them over, set \
             {ADOPT_EXISTING} = true, and have no other resource manage them. If this replaces a \
             membership under create_before_destroy, it does so too.",
            some_of(&self.unadopted)
        );
        let others = format!(
            "These names belong to members with other clusters: {}. Choose other names, or delete \
             those members.",
            some_of(&self.with_other_cluster)
        );
        let parts = [(&self.unadopted, unadopted), (&self.with_other_cluster, others)];
        let parts = parts.into_iter().filter(|(names, _)| !names.is_empty()).map(|it| it.1);
        parts.reduce(|first, second| format!("{first}\n\n{second}"))
    }
}
