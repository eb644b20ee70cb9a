//! `aksfleet_member_drain`.

mod fates;
mod member;

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use async_trait::async_trait;
use jiff::SignedDuration;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use self::fates::Fate;
use self::member::DrainedMember;
use super::member_taint::{MEMBER_ID, unless_gone};
use super::siblings::Siblings;
use super::workload::Workload;
use crate::arm::ResourceId;
use crate::fleet::lists::listed;
use crate::plugin::{Diagnostic, Failure, Value};
use crate::provider::lifecycle::{Address, Call, ResourcePlan, ResourceType, State};
use crate::provider::schema::formats::{AnyText, ArmId};
use crate::provider::schema::ids::{self, ID};
use crate::provider::schema::{Attribute, Field, Fields, TextMap, Texts, Timeout};
use crate::provider::session::errors::named;
use crate::provider::session::hub::NoAccess;

const EVICTED: Attribute<Texts> = Attribute::new("evicted_placements");
const REMAINING: Attribute<TextMap> = Attribute::new("remaining_placements");

pub struct MemberDrain {
    siblings: Arc<Siblings>,
    /// The members whose drain this plan has shown, and those that this apply has tainted.
    planned: Mutex<HashSet<ResourceId>>,
    created: Mutex<HashSet<ResourceId>>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Private {
    /// The placements that the refresh found on the member, and that can move.
    due: Vec<String>,
    /// An apply has stopped before its workloads were available elsewhere.
    is_unfinished: bool,
    /// In the plan of a create, the member, for the delete that may come before it.
    successor: Option<String>,
}

impl MemberDrain {
    pub fn new(siblings: Arc<Siblings>) -> Self {
        Self { siblings, planned: Mutex::default(), created: Mutex::default() }
    }

    async fn drain(&self, call: &mut Call<'_>, planned: &Value) -> Result<State<Private>, Failure> {
        let id = ids::required(planned, MEMBER_ID, ids::MEMBER)?;
        let member = DrainedMember::find(call.session, call.azure.clone(), &id).await;
        let member = member.map_err(failed_to("drain", &id))?;
        self.created.lock().insert(id.clone());
        let (mut value, evicted) =
            (planned.clone(), EVICTED.of(planned).known().unwrap_or_default());
        let (left, error) = match member.add_taint().await {
            Ok(()) => member.evict(&evicted).await,
            Err(why) if why.may_have_applied() => {
                (BTreeMap::new(), Some(failed_to("taint", &id)(why)))
            }
            Err(why) => return Err(failed_to("taint", &id)(why).into()),
        };
        ID.set(&mut value, format!("{id}/drain"));
        REMAINING.set(&mut value, remaining(&left));
        let state = State::from(planned.resolved_from(&value));
        match error {
            None if !left.is_empty() => {
                let summary = format!("The {} still has placements", named(&id));
                call.warnings.push(Diagnostic::warning(summary, lines(&left)));
            }
            // After Ctrl-C, an error would only taint the resource.
            Some(error) if call.azure.deadline.is_cancelled() => {
                call.warnings.push(error.into_warning());
            }
            Some(error) => return Err(Failure::leaving(state, error)),
            None => {}
        }
        Ok(state)
    }
}

#[async_trait]
impl ResourceType for MemberDrain {
    type Private = Private;

    const TIMEOUTS: &[Timeout] = &[
        Timeout::new("create", SignedDuration::from_mins(30)),
        Timeout::READ,
        Timeout::new("update", SignedDuration::from_mins(30)),
        Timeout::new("delete", SignedDuration::from_mins(5)),
    ];

    fn description(&self) -> &str {
        "Moves placements off a member. It taints the member, evicts each placement within its \
         `disruption_budget`, and waits until the workloads are available elsewhere. The plan says \
         where each goes, and which cannot move. Only a destroy removes the taint, and so lets \
         placements back."
    }

    fn fields(&self) -> Fields {
        Fields::new([
            Field::text(MEMBER_ID, ArmId([ids::MEMBER]), "The member. Its fleet needs a hub.")
                .required()
                .forces_replacement(),
            Field::output(ID, "`<member id>/drain`.").stable(),
            Field::list(
                EVICTED,
                AnyText,
                "The placements that the last plan named. An apply evicts no others.",
            )
            .computed()
            .stable(),
            Field::map(
                REMAINING,
                AnyText,
                AnyText,
                "The placements that are still on the member, each with the reason.",
            )
            .computed(),
        ])
    }

    async fn read(
        &self,
        call: &mut Call<'_>,
        prior: &State<Private>,
    ) -> Result<Option<State<Private>>, Diagnostic> {
        let id = ids::required(&prior.value, MEMBER_ID, ids::MEMBER)?;
        let read = async {
            let member = DrainedMember::find(call.session, call.azure.clone(), &id).await?;
            if !member.is_tainted().await? {
                return Ok(None);
            }
            Ok(Some((member.recent_fates(&BTreeSet::new()).await?, member.is_unfinished().await?)))
        };
        let found = unless_gone(read.await).map_err(failed_to("read the drain of", &id))?;
        Ok(found.flatten().map(|(left, is_unfinished)| {
            let mut value = prior.value.clone();
            REMAINING.set(&mut value, remaining(&left));
            State {
                value,
                private: Private { due: evicted(&left), is_unfinished, successor: None },
            }
        }))
    }

    async fn modify_plan(&self, plan: &mut ResourcePlan<'_, Private>) -> Result<(), Diagnostic> {
        let (id, is_new) = (ids::known(&plan.planned, MEMBER_ID), plan.prior.is_null());
        plan.private.successor =
            id.as_ref().filter(|_| is_new).map(|it| it.to_string().to_lowercase());
        let is_due = !plan.private.due.is_empty() || plan.private.is_unfinished;
        if !plan.replace.is_empty() || !(is_new || is_due) {
            return Ok(());
        }
        plan.planned = plan.fields.expecting_write(&plan.planned, false);
        let mut fates = BTreeMap::new();
        if let (Some(id), Ok(azure)) = (&id, plan.session.azure(Timeout::READ.of(&plan.planned))) {
            self.planned.lock().insert(id.clone());
            let draining =
                self.planned.lock().clone().into_iter().filter(|it| it.root() == id.root());
            let draining = draining.map(|it| it.name().to_lowercase()).collect();
            let read = async {
                let member = DrainedMember::find(plan.session, azure, id).await?;
                member.is_unfinished().await?;
                member.recent_fates(&draining).await
            };
            fates = unless_gone(read.await).map_err(failed_to("drain", id))?.unwrap_or_default();
            // Where one that this plan moves ends up is left for the next plan.
            fates.retain(|name, _| {
                !self.siblings.picks_anew(&Address::new::<Workload>(id.root(), None, name.clone()))
            });
            plan.report.push(describe(id, &fates));
        }
        // An update goes by the refresh, so that the apply's own plan finds the same.
        let names = if is_new { evicted(&fates) } else { plan.private.due.clone() };
        EVICTED.set(&mut plan.planned, Value::list(names));
        Ok(())
    }

    async fn create(
        &self,
        call: &mut Call<'_>,
        planned: &State<Private>,
    ) -> Result<State<Private>, Failure> {
        self.drain(call, &planned.value).await
    }

    async fn update(
        &self,
        call: &mut Call<'_>,
        _: &State<Private>,
        planned: &State<Private>,
    ) -> Result<State<Private>, Failure> {
        match planned.value.is_wholly_known() {
            true => Ok(planned.value.clone().into()),
            false => self.drain(call, &planned.value).await,
        }
    }

    async fn delete(&self, call: &mut Call<'_>, prior: &State<Private>) -> Result<(), Diagnostic> {
        let id = ids::required(&prior.value, MEMBER_ID, ids::MEMBER)?;
        // A failed drain is replaced, and its taint must hold all through that.
        if prior.private.successor == Some(id.to_string().to_lowercase())
            || self.created.lock().contains(&id)
        {
            return Ok(());
        }
        let undrain = async {
            DrainedMember::find(call.session, call.azure.clone(), &id).await?.undrain().await
        };
        unless_gone(undrain.await).map(drop).map_err(failed_to("remove the taint of", &id))
    }
}

fn failed_to(verb: &str, id: &ResourceId) -> impl FnOnce(NoAccess) -> Diagnostic + use<> {
    let task = format!("{verb} {}", named(id));
    move |why| why.prevents(task)
}

fn evicted(fates: &BTreeMap<String, Fate>) -> Vec<String> {
    fates.iter().filter(|(_, fate)| fate.is_evicted()).map(|(name, _)| name.clone()).collect()
}

fn remaining(fates: &BTreeMap<String, Fate>) -> Value {
    Value::object(fates.iter().map(|(name, fate)| match fate {
        Fate::Stays(why) => (name, why.as_str().into()),
        _ => (name, "it is not evicted yet".into()),
    }))
}

fn lines(fates: &BTreeMap<String, Fate>) -> String {
    let (moving, staying): (Vec<_>, Vec<_>) = fates.iter().partition(|(_, fate)| fate.is_evicted());
    let lists = [moving, staying]
        .map(|all| listed(all.iter().map(|(name, fate)| format!("{name} {fate}"))));
    lists.into_iter().filter(|it| !it.is_empty()).collect::<Vec<_>>().join("\n")
}

fn describe(id: &ResourceId, fates: &BTreeMap<String, Fate>) -> Diagnostic {
    let summary = format!(
        "The drain of {} evicts {} of its {} placements",
        named(id),
        evicted(fates).len(),
        fates.len()
    );
    let order = "The hub deletes the objects on the member before it places them elsewhere, within \
        each disruption_budget. This goes by the fleet as it is now.";
    match fates.is_empty() {
        true => Diagnostic::warning(
            format!("The {} has no placement to evict", named(id)),
            "Its taint keeps new ones off it.",
        ),
        false => Diagnostic::warning(summary, lines(fates)).and(order),
    }
}
