//! Changing one taint of a member while others change the rest.

use std::time::Duration;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::members::{MEMBER_CLUSTER, OLDER_API};
use super::{Api, Hub, HubError};
use crate::fleet::placement::Taint;

/// Each conflict means that another writer got through, and a member holds at most 100 taints.
const MOST_ATTEMPTS: u64 = 120;
const LONGEST_PAUSE_MILLIS: u64 = 1000;

impl Hub {
    /// The member's taint with the key of `last_seen`. Keys need not be unique, so one that is
    /// still exactly `last_seen` is preferred.
    pub async fn taint(&self, member: &str, last_seen: &Taint) -> Result<Option<Taint>, HubError> {
        Ok(Taints::read(&self.taintable().await?, member)
            .await?
            .find(last_seen)
            .map(|(_, taint)| taint))
    }

    /// Adds a taint whose key the member does not have yet.
    pub async fn add_taint(&self, member: &str, taint: &Taint) -> Result<(), HubError> {
        self.edit_taints(member, |taints| match taints.find(taint) {
            Some((_, taint)) => Err(HubError::TaintExists { member: member.to_owned(), taint }),
            None => Ok(taints.with(None, Some(taint))),
        })
        .await
    }

    /// Puts `taint` in place of `last_seen`, or adds it if its key is gone. A value that someone
    /// else has set since is not overwritten.
    pub async fn set_taint(
        &self,
        member: &str,
        last_seen: &Taint,
        taint: &Taint,
    ) -> Result<(), HubError> {
        self.edit_taints(member, |taints| match taints.find(last_seen) {
            Some((_, found)) if found != *last_seen && found != *taint => {
                Err(HubError::TaintChanged(found))
            }
            _ => Ok(taints.with(Some(last_seen), Some(taint))),
        })
        .await
    }

    /// Removes the taint that [`Hub::taint`] finds. A taint that is gone is no error.
    pub async fn remove_taint(&self, member: &str, last_seen: &Taint) -> Result<(), HubError> {
        self.edit_taints(member, |taints| Ok(taints.with(Some(last_seen), None))).await
    }

    async fn taintable(&self) -> Result<Api, HubError> {
        let members = self.api(MEMBER_CLUSTER, None).await?;
        if members.api_version == OLDER_API { Err(HubError::NoTaints) } else { Ok(members) }
    }

    /// The list can only be written whole, so each write is conditional on the version that was
    /// read, and starts over if the member has changed since.
    async fn edit_taints(
        &self,
        member: &str,
        edit: impl Fn(&Taints) -> Result<Vec<Value>, HubError>,
    ) -> Result<(), HubError> {
        let members = self.taintable().await?;
        for attempt in 1..=MOST_ATTEMPTS {
            let taints = Taints::read(&members, member).await?;
            let edited = edit(&taints)?;
            if edited == taints.entries {
                return Ok(());
            }
            let patch = json!({
                "metadata": { "resourceVersion": taints.resource_version },
                "spec": { "taints": edited },
            });
            match members.merge::<IgnoredAny>(member, &patch).await {
                // After a 404, the next read says whether it is the member that has gone.
                Err(HubError::NotFound(_) | HubError::Refused { status: 409, .. }) => {}
                result => return result.map(drop),
            }
            let pause = fastrand::u64(..(attempt * 50).min(LONGEST_PAUSE_MILLIS));
            tokio::time::sleep(Duration::from_millis(pause)).await;
        }
        Err(HubError::Contended(member.to_owned()))
    }
}

/// A member's taints as the hub wrote them, so that fields from a newer hub are written back.
struct Taints {
    entries: Vec<Value>,
    resource_version: String,
}

impl Taints {
    async fn read(members: &Api, member: &str) -> Result<Self, HubError> {
        let object: Option<Value> = members.get(member).await?;
        let object = object.ok_or_else(|| HubError::MissingMember(member.to_owned()))?;
        let resource_version = object["metadata"]["resourceVersion"].as_str().ok_or_else(|| {
            HubError::Malformed(format!("member {member:?} has no resourceVersion"))
        })?;
        Ok(Self {
            entries: object["spec"]["taints"].as_array().cloned().unwrap_or_default(),
            resource_version: resource_version.to_owned(),
        })
    }

    fn find(&self, last_seen: &Taint) -> Option<(usize, Taint)> {
        (self.entries.iter().enumerate())
            .filter_map(|(index, entry)| Some((index, Taint::deserialize(entry).ok()?)))
            .filter(|(_, taint)| taint.key == last_seen.key)
            .min_by_key(|(_, taint)| taint != last_seen)
    }

    /// The list without `old` and with `new`.
    fn with(&self, old: Option<&Taint>, new: Option<&Taint>) -> Vec<Value> {
        let end = self.entries.len();
        let replaced = old.and_then(|old| self.find(old)).map_or(end..end, |(at, _)| at..at + 1);
        let mut entries = self.entries.clone();
        entries.splice(replaced, new.map(|taint| json!(taint)));
        entries
    }
}
