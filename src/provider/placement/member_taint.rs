//! `aksfleet_member_taint`.

use async_trait::async_trait;
use serde_json::json;

use crate::arm::ResourceId;
use crate::fleet::placement::Taint;
use crate::hub::{Hub, HubError};
use crate::plugin::{Diagnostic, Diagnostics, Failure, Plan, Resource, Stored, Value};
use crate::provider::schema::formats::{ArmId, Format, LABEL_KEY, LABEL_VALUE, OneOf};
use crate::provider::schema::{Declared, Field, Fields, Timeout, ids};
use crate::provider::session::errors::named;
use crate::provider::session::hub::{NoAccess, connect, within};
use crate::provider::session::{Azure, Session};

const MEMBER_ID: &str = "member_id";
const SEPARATOR: &str = "/taints/";

pub struct MemberTaint(Fields);

impl MemberTaint {
    pub fn new() -> Self {
        Self(Fields::new([
            Field::text(MEMBER_ID, ArmId([ids::MEMBER]), "The member. Its fleet needs a hub.")
                .required()
                .forces_replacement(),
            Field::text("key", LABEL_KEY, "The taint's key, which the member may not have yet.")
                .required()
                .forces_replacement(),
            Field::text("value", LABEL_VALUE, "The value that a toleration can ask for.")
                .arm("value")
                .default(""),
            Field::text("effect", OneOf(&[Taint::NO_SCHEDULE]), "What the taint does.")
                .arm("effect")
                .default(Taint::NO_SCHEDULE),
            Field::output("id", "`<member id>/taints/<key>`, which is also the id to import."),
            Timeout::block(&[Timeout::CREATE, Timeout::READ, Timeout::UPDATE, Timeout::DELETE]),
        ]))
    }

    fn target(&self, value: &Value) -> Result<Target, Diagnostic> {
        let clean = self.0.clean(value);
        let part = |name| clean.text(name).unwrap_or_default().to_owned();
        Ok(Target {
            member: ids::required(value, MEMBER_ID, ids::MEMBER)?,
            taint: Taint { key: part("key"), value: part("value"), effect: part("effect") },
        })
    }
}

impl Declared for MemberTaint {
    fn description(&self) -> String {
        "One taint on a member, which keeps new `PickAll` placements off it unless they tolerate \
         the taint. ARM has no taints, so this writes to the hub, where the provider's identity \
         needs a role. The member's other taints are left as they are."
            .to_owned()
    }

    fn fields(&self) -> &Fields {
        &self.0
    }
}

#[async_trait]
impl Resource<Session> for MemberTaint {
    fn has_identity(&self) -> bool {
        true
    }

    async fn read(
        &self,
        session: &Session,
        prior: &Stored,
        report: &mut Diagnostics,
    ) -> Result<Option<Stored>, Diagnostic> {
        if let Some(warning) = session.cannot_refresh() {
            report.push(warning);
            return Ok(Some(prior.clone()));
        }
        let azure = session.azure(Timeout::READ.of(&prior.value))?;
        let target = self.target(&prior.value)?;
        let found = unless_gone(target.find(session, &azure).await);
        let live = found.map_err(target.failed_to("read"))?.flatten();
        Ok(live.map(|live| self.0.refreshed(&self.0.read(&json!(live)), &prior.value).into()))
    }

    async fn plan(
        &self,
        _: &Session,
        prior: &Stored,
        config: &Value,
        _: &mut Diagnostics,
    ) -> Result<Plan, Diagnostic> {
        let planned = self.0.plan(config, &prior.value);
        let replace = match prior.value {
            Value::Null => Vec::new(),
            _ => self.0.replacements(&prior.value, &planned),
        };
        Ok(Plan { planned: planned.into(), replace })
    }

    async fn create(
        &self,
        session: &Session,
        planned: &Stored,
        _: &mut Diagnostics,
    ) -> Result<Stored, Failure> {
        let azure = session.azure(Timeout::CREATE.of(&planned.value))?;
        let target = self.target(&planned.value)?;
        target.add(session, &azure).await.map_err(|why| match why {
            NoAccess::Hub(HubError::TaintExists { .. }) => {
                target.failed_to("add")(why).and(format!(
                    "  import {{\n    to = aksfleet_member_taint.<name>\n    id = \"{}\"\n  }}",
                    target.id()
                ))
            }
            _ => target.failed_to("add")(why),
        })?;
        let mut state = planned.value.clone();
        state.set("id", target.id());
        Ok(state.into())
    }

    async fn update(
        &self,
        session: &Session,
        prior: &Value,
        planned: &Stored,
        _: &mut Diagnostics,
    ) -> Result<Stored, Failure> {
        let (old, new) = (self.target(prior)?, self.target(&planned.value)?.taint);
        if old.taint != new {
            let azure = session.azure(Timeout::UPDATE.of(&planned.value))?;
            old.change(session, &azure, &new).await.map_err(old.failed_to("change"))?;
        }
        Ok(planned.clone())
    }

    async fn delete(
        &self,
        session: &Session,
        prior: &Stored,
        _: &mut Diagnostics,
    ) -> Result<(), Diagnostic> {
        let azure = session.azure(Timeout::DELETE.of(&prior.value))?;
        let target = self.target(&prior.value)?;
        let removed = unless_gone(target.remove(session, &azure).await);
        removed.map(drop).map_err(target.failed_to("remove"))
    }

    async fn import(&self, _: &Session, id: &str) -> Result<Stored, Diagnostic> {
        let target = Target::parse(id).map_err(|why| {
            Diagnostic::error("Invalid import id", "A taint's id is <member id>/taints/<key>.")
                .and(why)
        })?;
        let known = Value::object([
            ("id", target.id().into()),
            (MEMBER_ID, target.member.to_string().into()),
            ("key", target.taint.key.into()),
        ]);
        Ok(self.0.clean(&known).into())
    }
}

/// One taint of one member.
struct Target {
    member: ResourceId,
    taint: Taint,
}

impl Target {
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
    async fn locate(
        &self,
        session: &Session,
        azure: &Azure<'_>,
    ) -> Result<(Hub, String), NoAccess> {
        let hub = connect(session, azure, &self.member.root()).await?;
        Ok((hub, self.member.name().to_lowercase()))
    }

    async fn find(&self, session: &Session, azure: &Azure<'_>) -> Result<Option<Taint>, NoAccess> {
        let (hub, member) = self.locate(session, azure).await?;
        within(azure, hub.taint(&member, &self.taint)).await
    }

    async fn add(&self, session: &Session, azure: &Azure<'_>) -> Result<(), NoAccess> {
        let (hub, member) = self.locate(session, azure).await?;
        match within(azure, hub.add_taint(&member, &self.taint)).await {
            // No reply came, so the hub may have the taint all the same. It must not be left
            // there with nothing in state.
            Err(silence @ (NoAccess::Arm(_) | NoAccess::Hub(HubError::Unreachable { .. }))) => {
                match within(&azure.aftermath(), hub.taint(&member, &self.taint)).await {
                    Ok(Some(found)) if found == self.taint => Ok(()),
                    _ => Err(silence),
                }
            }
            answered => answered,
        }
    }

    async fn change(
        &self,
        session: &Session,
        azure: &Azure<'_>,
        new: &Taint,
    ) -> Result<(), NoAccess> {
        let (hub, member) = self.locate(session, azure).await?;
        within(azure, hub.set_taint(&member, &self.taint, new)).await
    }

    async fn remove(&self, session: &Session, azure: &Azure<'_>) -> Result<(), NoAccess> {
        let (hub, member) = self.locate(session, azure).await?;
        within(azure, hub.remove_taint(&member, &self.taint)).await
    }

    fn failed_to(&self, verb: &str) -> impl FnOnce(NoAccess) -> Diagnostic + use<> {
        let task = format!("{verb} the taint {:?} of {}", self.taint.key, named(&self.member));
        move |why| why.prevents(task)
    }
}

/// `None` if the fleet, its hub or the member is gone, and the taint with it.
fn unless_gone<T>(outcome: Result<T, NoAccess>) -> Result<Option<T>, NoAccess> {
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
