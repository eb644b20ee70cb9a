//! `aksfleet_member_taint`.

use async_trait::async_trait;
use serde_json::json;

use super::cluster_selector::KEY;
use super::policy::{EFFECT, VALUE};
use crate::arm::ResourceId;
use crate::fleet::placement::Taint;
use crate::hub::{Hub, HubError};
use crate::plugin::{Diagnostic, Failure, Value};
use crate::provider::lifecycle::{Call, ResourceType, State};
use crate::provider::schema::formats::{ArmId, Format, LABEL_KEY, LABEL_VALUE, OneOf};
use crate::provider::schema::ids::{self, ID};
use crate::provider::schema::{Attribute, Field, Fields, Text};
use crate::provider::session::errors::named;
use crate::provider::session::hub::{NoAccess, connect, within};

pub const MEMBER_ID: Attribute<Text> = Attribute::new("member_id");
const SEPARATOR: &str = "/taints/";

pub struct MemberTaint;

#[async_trait]
impl ResourceType for MemberTaint {
    type Private = ();

    const HAS_IDENTITY: bool = true;

    fn description(&self) -> &str {
        "One taint on a member, which keeps new `PickAll` and `PickN` placements off it unless \
         they tolerate the taint. ARM has no taints, so this writes to the hub, where the \
         provider's identity needs a role. The member's other taints are left as they are."
    }

    fn fields(&self) -> Fields {
        Fields::new([
            Field::text(MEMBER_ID, ArmId([ids::MEMBER]), "The member. Its fleet needs a hub.")
                .required()
                .forces_replacement(),
            Field::text(KEY, LABEL_KEY, "The taint's key, which the member may not have yet.")
                .required()
                .forces_replacement(),
            Field::text(VALUE, LABEL_VALUE, "The value that a toleration can ask for.")
                .arm("value")
                .default(""),
            Field::text(EFFECT, OneOf(&[Taint::NO_SCHEDULE]), "What the taint does.")
                .arm("effect")
                .default(Taint::NO_SCHEDULE),
            Field::output(ID, "`<member id>/taints/<key>`, which is also the id to import."),
        ])
    }

    async fn read(
        &self,
        call: &mut Call<'_>,
        prior: &State<()>,
    ) -> Result<Option<State<()>>, Diagnostic> {
        let target = Target::of(call.fields, &prior.value)?;
        let live = unless_gone(target.find(call).await).map_err(target.failed_to("read"))?;
        let state = |live| call.fields.refreshed(&call.fields.read(&json!(live)), &prior.value);
        Ok(live.flatten().map(|live| state(live).into()))
    }

    async fn create(&self, call: &mut Call<'_>, planned: &State<()>) -> Result<State<()>, Failure> {
        let target = Target::of(call.fields, &planned.value)?;
        target.add(call).await.map_err(|why| match why {
            NoAccess::Hub(HubError::TaintExists { .. }) => {
                target.failed_to("add")(why).and(call.import_block(target.id()))
            }
            _ => target.failed_to("add")(why),
        })?;
        let mut state = planned.clone();
        ID.set(&mut state.value, target.id());
        Ok(state)
    }

    async fn update(
        &self,
        call: &mut Call<'_>,
        prior: &State<()>,
        planned: &State<()>,
    ) -> Result<State<()>, Failure> {
        let old = Target::of(call.fields, &prior.value)?;
        let new = Target::of(call.fields, &planned.value)?.taint;
        if old.taint != new {
            old.change(call, &new).await.map_err(old.failed_to("change"))?;
        }
        Ok(planned.clone())
    }

    async fn delete(&self, call: &mut Call<'_>, prior: &State<()>) -> Result<(), Diagnostic> {
        let target = Target::of(call.fields, &prior.value)?;
        unless_gone(target.remove(call).await).map(drop).map_err(target.failed_to("remove"))
    }

    async fn import(&self, call: &mut Call<'_>, id: &str) -> Result<State<()>, Diagnostic> {
        let target = Target::parse(id).map_err(|why| {
            Diagnostic::error("Invalid import id", "A taint's id is <member id>/taints/<key>.")
                .and(why)
        })?;
        let known = Value::object([
            ID.is(target.id()),
            MEMBER_ID.is(target.member.to_string()),
            KEY.is(target.taint.key),
        ]);
        Ok(call.fields.clean(&known).into())
    }
}

/// One taint of one member.
struct Target {
    member: ResourceId,
    taint: Taint,
}

impl Target {
    fn of(fields: &Fields, value: &Value) -> Result<Self, Diagnostic> {
        let clean = fields.clean(value);
        let part = |part: Attribute<Text>| part.known(&clean).unwrap_or_default().to_owned();
        Ok(Self {
            member: ids::required(value, MEMBER_ID, ids::MEMBER)?,
            taint: Taint { key: part(KEY), value: part(VALUE), effect: part(EFFECT) },
        })
    }

    fn id(&self) -> String {
        format!("{}{SEPARATOR}{}", self.member, self.taint.key)
    }

    /// A key can hold a slash, and a group, a fleet, a member or a key's prefix can be named
    /// `taints`. So each place where the id could be split is tried.
    fn parse(id: &str) -> Result<Self, String> {
        let id = id.trim();
        let folded = id.to_ascii_lowercase();
        let mut why = format!("{id:?} has no {SEPARATOR} in it.");
        for (at, _) in folded.match_indices('/') {
            if !folded[at..].starts_with(SEPARATOR) {
                continue;
            }
            match ArmId([ids::MEMBER]).parse(&id[..at]) {
                Ok(member) => {
                    let key = LABEL_KEY.clean(&id[at + SEPARATOR.len()..])?;
                    return Ok(Self { member, taint: Taint { key, ..Taint::default() } });
                }
                Err(refusal) => why = refusal,
            }
        }
        Err(why)
    }

    /// The member's hub, and its name there. Unlike ARM, the hub minds letter case.
    async fn locate(&self, call: &Call<'_>) -> Result<(Hub, String), NoAccess> {
        let hub = connect(call.session, &call.azure, &self.member.root()).await?;
        Ok((hub, self.member.name().to_lowercase()))
    }

    async fn find(&self, call: &Call<'_>) -> Result<Option<Taint>, NoAccess> {
        let (hub, member) = self.locate(call).await?;
        within(&call.azure, hub.taint(&member, &self.taint)).await
    }

    async fn add(&self, call: &Call<'_>) -> Result<(), NoAccess> {
        let (hub, member) = self.locate(call).await?;
        match within(&call.azure, hub.add_taint(&member, &self.taint)).await {
            // The hub may have the taint all the same. It must not be left with nothing in state.
            Err(silence) if silence.may_have_applied() => {
                match within(&call.azure.for_cleanup(), hub.taint(&member, &self.taint)).await {
                    Ok(Some(found)) if found == self.taint => Ok(()),
                    _ => Err(silence),
                }
            }
            answered => answered,
        }
    }

    async fn change(&self, call: &Call<'_>, new: &Taint) -> Result<(), NoAccess> {
        let (hub, member) = self.locate(call).await?;
        within(&call.azure, hub.set_taint(&member, &self.taint, new)).await
    }

    async fn remove(&self, call: &Call<'_>) -> Result<(), NoAccess> {
        let (hub, member) = self.locate(call).await?;
        within(&call.azure, hub.remove_taint(&member, &self.taint)).await
    }

    fn failed_to(&self, verb: &str) -> impl FnOnce(NoAccess) -> Diagnostic + use<> {
        let task = format!("{verb} the taint {:?} of {}", self.taint.key, named(&self.member));
        move |why| why.prevents(task)
    }
}

/// `None` if the fleet, its hub or the member is gone, and the taint with it.
pub fn unless_gone<T>(outcome: Result<T, NoAccess>) -> Result<Option<T>, NoAccess> {
    match outcome {
        Err(
            NoAccess::NoFleet(_) | NoAccess::NoHub(_) | NoAccess::Hub(HubError::MissingMember(_)),
        ) => Ok(None),
        other => other.map(Some),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::fleet::testing::seeded;

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn an_id_gives_back_its_parts_whatever_they_are_named(
            [group, fleet, member] in ["a|taints", "a|taints", "a|taints"],
            key in "(taints/|example\\.com/)?(taints|Gpu)",
        ) {
            let member = ResourceId::new("s", &group, ids::FLEET, &fleet).child("members", &member);
            let parsed = Target::parse(&format!(" {member}/Taints/{key}\n")).unwrap();
            prop_assert_eq!(parsed.id(), format!("{member}/taints/{key}"));
        }
    }
}
