//! The rules of each kind of object, and the points at which the lifecycle asks for them.

mod fleet;
mod gate;
pub mod member;
pub mod mesh;
pub mod namespace;
mod profile;
mod run;
mod strategy;

use std::collections::HashSet;
use std::hash::Hash;

use aws_lc_rs::digest::{SHA256, digest};
use serde_json::Value;
use uuid::Uuid;

use super::Arm;
use super::lifecycle::PROVISIONING_STATE;
use crate::api::id::{Kind, ResourceId, region};
use crate::http::{ArmError, ArmResult, require};
use crate::json::Json;

impl Arm {
    /// Checks a body that is about to be stored, and adds what the service adds.
    pub(super) fn prepare(&mut self, id: &ResourceId, body: &mut Value) -> ArmResult<()> {
        if let Some(location) = body.text("/location") {
            body.set("/location", region(location).map_err(ArmError::invalid)?);
        }
        require(
            body["tags"].as_object().is_none_or(|tags| tags.len() <= 50),
            "At most 50 tags are allowed.",
        )?;
        match id.kind {
            Kind::Fleet => fleet::prepare(id, body, self.store.get(id)),
            Kind::Member => self.prepare_member(id, body),
            Kind::Strategy => strategy::prepare(body),
            Kind::Run => self.prepare_run(id, body),
            Kind::Profile => self.prepare_profile(id, body),
            Kind::Namespace => self.prepare_namespace(id, body),
            Kind::Mesh => mesh::prepare(body),
            Kind::Gate => Ok(()),
        }
    }

    /// How long the PUT that was just stored takes in Azure, if it is long-running.
    pub(super) fn write_seconds(&self, id: &ResourceId, before: Option<&Value>) -> Option<f64> {
        match id.kind {
            Kind::Fleet if self.has_hub(id) && !before.is_some_and(fleet::hub_is_built) => {
                Some(281.0)
            }
            Kind::Fleet => Some(0.08),
            Kind::Member if before.is_none() => Some(8.2),
            Kind::Member => Some(7.2),
            Kind::Namespace => Some(10.0),
            _ => None,
        }
    }

    /// How long a DELETE takes in Azure, if it is long-running.
    pub(super) fn delete_seconds(&self, id: &ResourceId) -> Option<f64> {
        match id.kind {
            Kind::Fleet if self.has_hub(id) => Some(364.0),
            Kind::Fleet => Some(0.6),
            Kind::Member => Some(6.5),
            Kind::Namespace => Some(10.0),
            _ => None,
        }
    }

    /// Adds what an object has only once its PUT has succeeded.
    pub(super) fn finish_write(&mut self, id: &ResourceId) {
        self.store.update(id, |body| body.set(PROVISIONING_STATE, "Succeeded"));
        match id.kind {
            Kind::Fleet => self.finish_fleet(id),
            Kind::Member => self.finish_member(id),
            Kind::Namespace => self.finish_namespace(id),
            _ => {}
        }
    }

    pub(super) fn check_deletable(&self, id: &ResourceId) -> ArmResult<()> {
        self.check_not_meshed(id)?;
        if !self.settings.rules.refuse_deletes_in_use {
            return Ok(());
        }
        let mut active =
            self.runs.values().filter(|run| run.is_active() && run.key.id.fleet() == id.fleet());
        let user = match id.kind {
            Kind::Run => active.map(|run| &run.key.id).find(|run| *run == id),
            Kind::Member => active.find(|run| run.has_member(&id.name)).map(|run| &run.key.id),
            Kind::Strategy => (self.store.children(id, Kind::Profile))
                .find(|(_, profile)| strategy::referenced_by(profile).as_ref() == Some(id))
                .map(|(profile, _)| profile),
            _ => None,
        };
        user.map_or(Ok(()), |user| {
            Err(ArmError::not_allowed(format!("'{}' is in use by '{user}'.", id.name)))
        })
    }
}

/// A GUID that is the same whenever it is made from the same text.
fn stable_guid(text: &str) -> String {
    let digest = digest(&SHA256, text.as_bytes());
    Uuid::from_bytes(digest.as_ref().first_chunk().copied().unwrap_or_default()).to_string()
}

/// Random-looking characters for a generated name.
fn stable_suffix(text: &str, length: usize) -> String {
    stable_guid(text).chars().filter(char::is_ascii_hexdigit).take(length).collect()
}

fn all_differ<T: Eq + Hash>(items: impl IntoIterator<Item = T>) -> bool {
    let mut seen = HashSet::new();
    items.into_iter().all(|item| seen.insert(item))
}
