//! `aksfleet_membership`: many members in one resource. Each goes through the lifecycle of
//! `aksfleet_member`, and so has its guards.

mod apply;
mod changes;
mod existing;
mod fields;
mod members;
mod plan;
mod read;
mod send;

use std::collections::HashSet;

use async_trait::async_trait;
use parking_lot::Mutex;

use self::members::{Members, Private};
use super::member::Member;
use crate::arm::ResourceId;
use crate::plugin::{Diagnostic, Diagnostics, Failure, Value};
use crate::provider::lifecycle::{Call, Objects, ResourcePlan, ResourceType, State};
use crate::provider::schema::{Fields, ids};
use crate::provider::session::Session;

pub struct Membership {
    member: Objects,
    /// The members that this apply has adopted, which no membership may then remove.
    claimed: Mutex<HashSet<ResourceId>>,
}

impl Membership {
    pub fn new() -> Self {
        Self { member: Objects::new(Member), claimed: Mutex::default() }
    }
}

#[async_trait]
impl ResourceType for Membership {
    type Private = Private;

    fn description(&self) -> &str {
        "Joins many clusters to a fleet, side by side. It owns the members that it lists and no \
         others, so it can share a fleet with other memberships and with `aksfleet_member`. \
         Replacing it in the same fleet removes no member."
    }

    fn fields(&self) -> Fields {
        fields::all()
    }

    fn place(&self, value: &Value) -> Option<String> {
        let fleet = ids::known(value, ids::FLEET_ID)?;
        Some(fields::id_of(&fleet, ids::NAME.known(value)?).to_lowercase())
    }

    fn is_taken_back(&self, _tainted: &State<Private>) -> bool {
        true
    }

    /// A successor in the same fleet takes over its members.
    fn hands_over(&self, prior: &State<Private>) -> bool {
        let successor = prior.private.successor.as_ref();
        let fleet = successor.and_then(|it| it.fleet.as_ref()?.parse().ok());
        fleet.is_some() && fleet == ids::known(&prior.value, ids::FLEET_ID)
    }

    async fn read(
        &self,
        call: &mut Call<'_>,
        prior: &State<Private>,
    ) -> Result<Option<State<Private>>, Diagnostic> {
        let _call = call.session.pending.call_on(ids::MEMBER);
        Membership::read(self, call, prior).await
    }

    async fn modify_plan(&self, plan: &mut ResourcePlan<'_, Private>) -> Result<(), Diagnostic> {
        let _call = plan.session.pending.call_on(ids::MEMBER);
        self.plan(plan).await
    }

    async fn plan_delete(
        &self,
        session: &Session,
        prior: &State<Private>,
        report: &mut Diagnostics,
    ) -> Result<(), Diagnostic> {
        let _call = session.pending.call_on(ids::MEMBER);
        report.extend(self.plan_removals(session, &self.destroyed(prior)?).await?);
        Ok(())
    }

    async fn create(
        &self,
        call: &mut Call<'_>,
        planned: &State<Private>,
    ) -> Result<State<Private>, Failure> {
        let _call = call.session.pending.call_on(ids::MEMBER);
        Membership::create(self, call, &planned.value, Members::new()).await
    }

    async fn take_over(
        &self,
        call: &mut Call<'_>,
        predecessor: &State<Private>,
        planned: &State<Private>,
    ) -> Result<State<Private>, Failure> {
        let _call = call.session.pending.call_on(ids::MEMBER);
        let members = self.owned_for(predecessor, &planned.value);
        Membership::create(self, call, &planned.value, members).await
    }

    async fn update(
        &self,
        call: &mut Call<'_>,
        prior: &State<Private>,
        planned: &State<Private>,
    ) -> Result<State<Private>, Failure> {
        let _call = call.session.pending.call_on(ids::MEMBER);
        Membership::update(self, call, prior, &planned.value).await
    }

    async fn delete(&self, call: &mut Call<'_>, prior: &State<Private>) -> Result<(), Diagnostic> {
        let _call = call.session.pending.call_on(ids::MEMBER);
        Membership::delete(self, call, prior).await
    }

    async fn import(&self, call: &mut Call<'_>, id: &str) -> Result<State<Private>, Diagnostic> {
        read::import(call, id).await
    }
}
