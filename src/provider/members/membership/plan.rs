//! Planning a membership, by planning each member that changes as `aksfleet_member` would.

use std::collections::BTreeMap;

use super::Membership;
use super::changes::{Changes, check_removals};
use super::fields::{self, MEMBERS, REMOVALS, UNFINISHED, id_of};
use super::members::{Members, Private, Successor};
use crate::fleet::lists::some_of;
use crate::plugin::{Diagnostic, Diagnostics, Value};
use crate::provider::lifecycle::{Call, ResourcePlan, State, is_forced};
use crate::provider::members::fields::CLUSTER;
use crate::provider::schema::ids::{self, FLEET_ID, ID, NAME};
use crate::provider::session::Session;
use crate::provider::session::pending::MemberChange;
use crate::provider::session::roster::FleetReader;

pub const NO_REMOVALS: &str = "none";

type Plan<'a> = ResourcePlan<'a, Private>;

impl Membership {
    pub async fn plan(&self, plan: &mut Plan<'_>) -> Result<(), Diagnostic> {
        let fleet = ids::known(&plan.planned, FLEET_ID);
        let successor = Successor {
            fleet: fleet.as_ref().map(ToString::to_string),
            is_forced: is_forced(&plan.planned),
        };
        plan.private.successor = (!plan.keeps_object()).then_some(successor);
        if !plan.replace.is_empty() {
            // The CLI goes on to plan the create.
            return Ok(());
        }
        if plan.prior.is_null() || NAME.value(plan.prior) != NAME.value(&plan.planned) {
            let id = fleet
                .as_ref()
                .zip(NAME.known(&plan.planned))
                .map(|(fleet, name)| id_of(fleet, name));
            ID.set(&mut plan.planned, id.map_or(Value::Unknown, Value::from));
        }
        if MEMBERS.value(&plan.planned).is_unknown() {
            plan.session.pending.plan_member(fleet, None, MemberChange::Unknown);
            plan_unknown_members(plan);
            return Ok(());
        }
        let prior = State { value: plan.prior.clone(), private: plan.private.clone() };
        let owned = if plan.prior.is_null() {
            Members::new()
        } else {
            self.owned_for(&prior, &plan.planned)
        };
        let changes = self.changes(&owned, &plan.planned);
        let others =
            fields::listed(plan.prior).map(|it| it.0).filter(|it| !owned.contains_key(*it));
        let others = Some(some_of(others)).filter(|it| plan.private.is_import && !it.is_empty());
        plan.report.extend(others.map(left_by_import));
        if plan.planned == *plan.prior && changes.is_empty() {
            return Ok(());
        }
        let is_emptied = fields::listed(&plan.planned).next().is_none();
        check_removals(&plan.planned, (&changes.removals, owned.len()), is_emptied, "set")?;
        UNFINISHED.set(&mut plan.planned, Value::Unknown);
        REMOVALS.set(&mut plan.planned, removals(&changes));
        let report = self.plan_members(plan.session, &changes, &owned).await?;
        plan.report.extend(report);
        self.warn_of_existing(plan, &changes, &owned).await;
        Ok(())
    }

    /// Tells the rest of the plan of each change, and gives the members' own messages.
    async fn plan_members(
        &self,
        session: &Session,
        changes: &Changes,
        owned: &Members,
    ) -> Result<Diagnostics, Diagnostic> {
        let joins = changes.joins.iter().map(|(name, planned)| (name, &Value::Null, planned));
        let edits = changes.edits.iter().map(|(name, (prior, planned))| (name, prior, planned));
        let (fields, mut messages) = (&self.member.fields, Vec::new());
        for (name, prior, planned) in joins.chain(edits) {
            let (config, report) = (&planned.value, &mut Diagnostics::new());
            let replace = if owned.contains_key(name) {
                fields.replacements(prior, config)
            } else {
                Vec::new()
            };
            let State { value: planned, private } = planned.clone();
            let mut plan = ResourcePlan {
                session,
                fields,
                config,
                prior,
                planned,
                private,
                replace,
                takes_back: false,
                report,
            };
            self.member.plan(&mut plan).await.map_err(|error| about(name, error))?;
            messages.extend(report.drain(..).map(|it| (name, it)));
        }
        let removals = self.plan_removals(session, &changes.removals).await?;
        Ok(merged(messages).into_iter().chain(removals).collect())
    }

    pub async fn plan_removals(
        &self,
        session: &Session,
        leaving: &Members,
    ) -> Result<Diagnostics, Diagnostic> {
        let mut messages = Vec::new();
        for (name, prior) in leaving {
            let mut report = Diagnostics::new();
            self.member.rules.plan_delete(session, prior, &mut report).await?;
            messages.extend(report.into_iter().map(|it| (name, it)));
        }
        Ok(merged(messages))
    }

    /// Only warnings, since the same apply may first delete those members. A plan goes on without
    /// them if the fleet cannot be read.
    async fn warn_of_existing(&self, plan: &mut Plan<'_>, changes: &Changes, owned: &Members) {
        let names = Vec::from_iter(changes.joins.keys().filter(|it| !owned.contains_key(*it)));
        if plan.takes_back {
            let detail = "The new membership takes over the members of the old one, and sends \
                only what they lack. One that is no longer listed, or that has another cluster, is \
                left for the next plan.";
            return plan.warn(MEMBERS, "The replacement removes no member", detail);
        }
        let Some(FleetReader { azure, .. }) = FleetReader::of(plan.session, &plan.planned) else {
            return;
        };
        let (session, fields, warnings) = (plan.session, plan.fields, &mut Diagnostics::new());
        let mut call = Call { session, azure, fields, warnings, type_name: "" };
        let Ok(existing) = self.existing(&mut call, &plan.planned, names).await else { return };
        if let Some(why) = existing.obstacle() {
            let detail = format!("The apply fails, unless it deletes them first.\n\n{why}");
            plan.warn(MEMBERS, "Some members already exist", detail);
        }
        let edited = self.changes(&existing.adopted, &plan.planned).edits;
        if !edited.is_empty() {
            let detail = format!(
                "These exist with another group or other labels, or have failed, and are sent as \
                 this configuration has them: {}.",
                some_of(edited.keys())
            );
            plan.warn(MEMBERS, "Some adopted members change", detail);
        }
    }
}

fn plan_unknown_members(plan: &mut Plan<'_>) {
    UNFINISHED.set(&mut plan.planned, Value::Unknown);
    REMOVALS.set(&mut plan.planned, NO_REMOVALS);
    if !plan.prior.is_null() {
        let detail = format!(
            "So this plan can name no member that leaves. If one would, the CLI refuses the \
             apply, since {REMOVALS} has changed. The next plan then names it."
        );
        plan.warn(MEMBERS, "The members are not known until apply", detail);
    }
}

/// The CLI refuses an apply whose own plan gives this another value. A member whose cluster is
/// unknown may leave, which its diff shows.
fn removals(changes: &Changes) -> Value {
    match changes.removals.len() {
        _ if changes.edits.values().any(|(_, it)| CLUSTER.of(&it.value).is_unknown()) => {
            Value::Unknown
        }
        0 => NO_REMOVALS.into(),
        _ => some_of(changes.removals.keys()).into(),
    }
}

fn left_by_import(others: String) -> Diagnostic {
    let detail = format!(
        "An import reads the whole fleet. The membership gives up those that it does not list, \
         and they stay in the fleet: {others}."
    );
    Diagnostic::warning("No member leaves the fleet", detail).at(MEMBERS)
}

/// Points a member's message at its entry.
pub fn about(member: &str, message: Diagnostic) -> Diagnostic {
    message.at(fields::path(member))
}

/// Of the messages with one summary, the first, with the names of the other members.
fn merged(messages: Vec<(&String, Diagnostic)>) -> Diagnostics {
    let mut kinds = BTreeMap::<_, (Diagnostic, Vec<_>)>::new();
    for (name, message) in messages {
        let first = || (about(name, message.clone()), Vec::new());
        kinds.entry(message.summary.clone()).or_insert_with(first).1.push(name);
    }
    let merge = |(first, names): (Diagnostic, Vec<_>)| match &names[..] {
        [_, others @ ..] if !others.is_empty() => {
            first.and(format!("The same holds for {}.", some_of(others)))
        }
        _ => first,
    };
    kinds.into_values().map(merge).collect()
}
