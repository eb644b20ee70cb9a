//! Which members a placement has picked, and which snapshot of its objects each has.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::objects::Selected;
use crate::{Script, Trouble, picks};

#[derive(Debug, Default)]
pub struct Bindings {
    /// Without its number, a change of which keeps the picks.
    policy: Value,
    pub policy_index: u32,
    pub picks: Vec<String>,
    pub is_scheduled: bool,
    /// By member, the index of its snapshot. Under `External` a member that is no longer picked
    /// stays here until a run takes it off.
    pub given: BTreeMap<String, Option<u32>>,
    pub snapshots: BTreeMap<u32, Vec<Selected>>,
}

impl Bindings {
    pub fn schedule(&mut self, policy: &Value, members: &[Value]) {
        let (mut unnumbered, earlier) = (policy.clone(), self.picks.clone());
        unnumbered["numberOfClusters"] = Value::Null;
        if self.policy != unnumbered {
            (self.policy, self.picks) = (unnumbered, Vec::new());
            self.policy_index += 1;
        }
        picks::extend(&mut self.picks, policy, members, &earlier);
        self.is_scheduled = picks::wanted(policy).is_none_or(|it| it == self.picks.len());
        let is_member = |name: &String| members.iter().any(|it| it["metadata"]["name"] == *name);
        self.given.retain(|name, _| self.picks.contains(name) || is_member(name));
        for name in &self.picks {
            self.given.entry(name.clone()).or_default();
        }
    }

    pub fn leaving(&self) -> impl Iterator<Item = &String> {
        self.given.keys().filter(|it| !self.picks.contains(it))
    }

    pub fn latest(&self) -> Option<u32> {
        self.snapshots.keys().last().copied()
    }

    /// The images of the workloads that a member has been given.
    pub fn images(&self, member: &str) -> impl Iterator<Item = &String> {
        let objects = self.given.get(member).and_then(|index| self.snapshots.get(index.as_ref()?));
        objects.into_iter().flatten().flat_map(|it| &it.images)
    }

    pub fn trouble(&self, member: &str, script: &Script) -> Option<Trouble> {
        let is_broken = self.images(member).any(|it| script.broken_images.contains(it));
        script.trouble.get(member).cloned().or(is_broken.then_some(Trouble::Lags))
    }

    pub fn is_available(&self, member: &str, script: &Script) -> bool {
        self.given.get(member).is_some_and(Option::is_some)
            && self.trouble(member, script).is_none()
    }
}
