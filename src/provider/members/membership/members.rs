//! A membership's entries as the states that `aksfleet_member` would have, and back.

use std::collections::{BTreeMap, BTreeSet};

use futures::{StreamExt, TryStreamExt, stream};
use serde::{Deserialize, Serialize};

use super::Membership;
use super::fields::{self, MEMBERS, UNFINISHED};
use crate::arm::{Phase, ResourceId};
use crate::plugin::{Diagnostic, Diagnostics, Value};
use crate::provider::lifecycle::{
    ArmState, Call, FORCE_DESTROY, PROVISIONING_STATE, PrivateState, State, is_forced, phase_in,
};
use crate::provider::members::fields::{self as member, CLUSTER, GROUP, LABELS};
use crate::provider::members::holders::MESH;
use crate::provider::schema::Timeout;
use crate::provider::schema::ids::{self, FLEET_ID, ID, NAME};

/// Enough to use all the reads that ARM allows, even if each takes a second.
const READS_AT_ONCE: usize = 32;

/// By name.
pub type Members = BTreeMap<String, ArmState>;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Private {
    /// By member, the record of a join that no read has shown yet.
    pub unseen: BTreeMap<String, PrivateState>,
    /// A create that succeeds must return what was planned. So these are listed and were never
    /// sent,
    pub unsent: BTreeSet<String>,
    /// and these are its own and not listed. The next refresh corrects both.
    pub unlisted: BTreeSet<String>,
    /// An import takes the whole fleet, since only the first plan shows which members are meant.
    pub is_import: bool,
    /// A delete that is one half of a replacement gets this from the plan of the other half.
    pub successor: Option<Successor>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Successor {
    /// `None` while it is unknown.
    pub fleet: Option<String>,
    pub is_forced: bool,
}

impl Membership {
    /// The configuration of each member that a membership lists.
    pub fn configs<'a>(&self, membership: &'a Value) -> BTreeMap<&'a str, Value> {
        fields::listed(membership)
            .map(|(name, it)| (name, self.config(membership, name, it)))
            .collect()
    }

    fn config(&self, membership: &Value, name: &str, entry: &Value) -> Value {
        let own = [CLUSTER.name, GROUP.name, LABELS.name].map(|it| (it, entry.get(it).clone()));
        let shared = [
            NAME.is(name),
            member::FLEET_ID.is(FLEET_ID.value(membership).clone()),
            FORCE_DESTROY.is(is_forced(membership)),
            Timeout::BLOCK.is(Timeout::BLOCK.value(membership).clone()),
        ];
        self.member.fields.completed(&Value::object(own.into_iter().chain(shared)))
    }

    /// The members that a state owns.
    pub fn owned(&self, State { value, private }: &State<Private>) -> Members {
        let listed = fields::listed(value).filter(|(name, _)| !private.unsent.contains(*name));
        let unlisted = private.unlisted.iter().map(|name| (name.as_str(), &Value::Null));
        let member = |(name, entry): (&str, _)| {
            let private = private.unseen.get(name).cloned().unwrap_or_default();
            (name.to_owned(), State { value: self.recorded(value, name, entry), private })
        };
        unlisted.chain(listed).map(member).collect()
    }

    /// The same for a membership that is to become `planned`, which after an import is the first
    /// to tell which members are its own.
    pub fn owned_for(&self, prior: &State<Private>, planned: &Value) -> Members {
        let mut members = self.owned(prior);
        members.retain(|name, _| !prior.private.is_import || fields::lists(planned, name));
        members
    }

    /// The state of a member as far as its membership has it.
    pub fn recorded(&self, membership: &Value, name: &str, entry: &Value) -> Value {
        let mut member = self.config(membership, name, entry);
        let id = ids::known(membership, FLEET_ID).map(|fleet| member_id(&fleet, name).to_string());
        let unfinished = UNFINISHED.value(membership).get(name).as_str();
        ID.set(&mut member, id);
        PROVISIONING_STATE.set(&mut member, unfinished.unwrap_or("Succeeded"));
        MESH.set(&mut member, Value::Unknown);
        member
    }

    /// The members as they are now, without those that are gone.
    pub async fn refresh(
        &self,
        call: &mut Call<'_>,
        members: Members,
    ) -> Result<Members, Diagnostic> {
        if let Some(first) = members.values().find_map(|it| ids::known(&it.value, ID)) {
            call.azure.arm.expect_refreshes(&first, members.len()).await;
        }
        let shared = &*call;
        let reads = members.into_iter().map(|(name, prior)| async move {
            let mut warnings = Diagnostics::new();
            let now = self.member.refresh(&mut self.call(shared, &mut warnings), &prior).await?;
            Ok::<_, Diagnostic>((now.map(|it| (name, it)), warnings))
        });
        let (found, warnings): (Vec<_>, Vec<_>) =
            stream::iter(reads).buffer_unordered(READS_AT_ONCE).try_collect().await?;
        call.warnings.extend(warnings.into_iter().flatten());
        Ok(found.into_iter().flatten().collect())
    }

    /// A part of `whole` that is about one member.
    pub fn call<'a>(&'a self, whole: &Call<'a>, warnings: &'a mut Diagnostics) -> Call<'a> {
        let (session, azure, fields) = (whole.session, whole.azure.clone(), &self.member.fields);
        Call { session, azure, fields, warnings, type_name: "aksfleet_member" }
    }
}

pub fn member_id(fleet: &ResourceId, name: &str) -> ResourceId {
    fleet.child(ids::collection(ids::MEMBER), name)
}

/// The state of a membership that is like `value`, and has these members.
pub fn state(value: &Value, members: &Members) -> State<Private> {
    let entry = |member: &Value| {
        Value::object(
            [CLUSTER.name, GROUP.name, LABELS.name].map(|it| (it, member.get(it).clone())),
        )
    };
    let left_out = MEMBERS.value(value).entries().filter(|(_, entry)| entry.is_null());
    let entries = members.iter().map(|(name, it)| (name.as_str(), entry(&it.value)));
    let entries = Value::object(left_out.map(|(name, _)| (name, Value::Null)).chain(entries));
    let unfinished = members.iter().filter(|(_, it)| is_unfinished(&it.value));
    let unfinished =
        unfinished.map(|(name, it)| (name, PROVISIONING_STATE.value(&it.value).clone()));
    let mut value = value.clone();
    MEMBERS.set(&mut value, entries);
    UNFINISHED.set(&mut value, Value::object(unfinished));
    let unseen = members.iter().filter(|(_, it)| it.private.unseen.is_some());
    let unseen = unseen.map(|(name, it)| (name.clone(), it.private.clone())).collect();
    State { value, private: Private { unseen, ..Private::default() } }
}

fn is_unfinished(member: &Value) -> bool {
    let phase = phase_in(member);
    phase.is_busy() || phase == Phase::Failed
}
