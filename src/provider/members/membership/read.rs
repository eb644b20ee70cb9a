//! Refreshing and importing a membership.

use super::Membership;
use super::fields::{MAX_REMOVALS, MEMBERS, REMOVALS, id_of};
use super::members::{self, Private};
use super::plan::NO_REMOVALS;
use crate::plugin::{Diagnostic, Value};
use crate::provider::lifecycle::{Call, State};
use crate::provider::schema::formats::{ArmId, Format, Name};
use crate::provider::schema::ids::{self, FLEET_ID, ID, NAME};
use crate::provider::session::errors::failed_to;

impl Membership {
    /// `None` if the fleet is gone.
    pub async fn read(
        &self,
        call: &mut Call<'_>,
        prior: &State<Private>,
    ) -> Result<Option<State<Private>>, Diagnostic> {
        let fleet = ids::required(&prior.value, FLEET_ID, ids::FLEET)?;
        let found = call.azure.arm.get_opt(&fleet, &call.azure.deadline).await;
        if found.map_err(failed_to("read", &fleet))?.is_none() {
            return Ok(None);
        }
        let mut state = members::state(&prior.value, &self.refresh(call, self.owned(prior)).await?);
        state.private.is_import = prior.private.is_import;
        Ok(Some(state))
    }
}

/// It lists every member of the fleet, which the read that follows fills in.
pub async fn import(call: &Call<'_>, id: &str) -> Result<State<Private>, Diagnostic> {
    let parsed = match id.trim().trim_end_matches('/').rsplitn(3, '/').collect::<Vec<_>>()[..] {
        [name, word, fleet] if word.eq_ignore_ascii_case("memberships") => ArmId([ids::FLEET])
            .parse(fleet)
            .and_then(|it| Ok((it, Name(50).clean(&name.to_lowercase())?))),
        _ => Err("It must end in /memberships/ and a name.".to_owned()),
    };
    let (fleet, name) = parsed.map_err(|why| {
        Diagnostic::error(
            "Invalid import id",
            "A membership's id is <fleet id>/memberships/<name>.",
        )
        .and(why)
    })?;
    let roster = call.session.roster(&call.azure, &fleet).await;
    let roster = roster.map_err(failed_to("list the members of", &fleet))?;
    let roster = roster
        .ok_or_else(|| Diagnostic::error("No such fleet", format!("Azure has no {fleet}.")))?;

    let mut value = call.fields.read(&serde_json::Value::Null);
    ID.set(&mut value, id_of(&fleet, &name));
    NAME.set(&mut value, name);
    FLEET_ID.set(&mut value, fleet.to_string());
    MEMBERS.set(&mut value, Value::object::<&str>([]));
    REMOVALS.set(&mut value, NO_REMOVALS);
    // So the first plan is never empty, and its apply records which members are meant.
    MAX_REMOVALS.set(&mut value, Value::Null);
    let unlisted = roster.members.iter().map(|it| it.name.clone()).collect();
    Ok(State { value, private: Private { unlisted, is_import: true, ..Private::default() } })
}
