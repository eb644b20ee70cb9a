//! What we keep in a resource's private state.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use super::provisioning::VISIBILITY_LAG;
use crate::plugin::{Diagnostic, Value};
use crate::provider::lifecycle::shell::{State, undecodable};
use crate::provider::schema::Fields;

/// How long a request that was never confirmed may take to show an effect.
const UNCONFIRMED_LAG: Duration = Duration::from_secs(10);

pub type ArmState = State<PrivateState>;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct PrivateState {
    /// The delete in a replacement sees only the old state, so the new `force_destroy` goes here.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub force_destroy: bool,
    /// The state is from another provider, and no refresh has corrected it yet.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub unread: bool,
    /// The object is moving from azurerm in this plan.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub from_azurerm: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unseen: Option<Unseen>,
    /// The fields to which the service added something in answer to our last write.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    filled: BTreeMap<String, Filled>,
    /// The planned update sends nothing.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(super) record_only: bool,
    /// The planned update creates the object again.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(super) restore: bool,
    /// An object that could be taken back has had a plan of its own, so it is not tainted. A create
    /// that is planned next is a replacement that someone has asked for.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(super) is_untainted: bool,
    /// The place of the planned create, which may take a tainted object there back.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) takes_back: Option<String>,
    #[serde(skip_serializing_if = "Json::is_null")]
    own: Json,
}

/// A create whose object no read has shown yet.
#[derive(Clone, Serialize, Deserialize)]
pub struct Unseen {
    since: SystemTime,
    /// Whether Azure said that it took the create on.
    pub accepted: bool,
}

impl Unseen {
    pub fn from_now(accepted: bool) -> Self {
        Self { since: SystemTime::now(), accepted }
    }

    /// How much longer a 404 may only mean that ARM has not caught up.
    pub fn lag_left(&self) -> Duration {
        let lag = if self.accepted { VISIBILITY_LAG } else { UNCONFIRMED_LAG };
        lag.saturating_sub(self.since.elapsed().unwrap_or_default())
    }
}

#[derive(Clone, Serialize, Deserialize)]
struct Filled {
    sent: Json,
    echoed: Json,
}

impl PrivateState {
    /// What the object's own type keeps here, or the default if it has kept nothing yet.
    pub fn own<T: Default + DeserializeOwned>(&self) -> Result<T, Diagnostic> {
        Option::deserialize(&self.own).map(Option::unwrap_or_default).map_err(undecodable)
    }

    pub fn set_own(&mut self, own: impl Serialize) {
        self.own = json!(own);
    }

    /// The private state after a write of `sent`, which the service answered with `echoed`.
    pub fn after_write(&self, fields: &Fields, sent: &Value, echoed: &Value) -> Self {
        let filled = fields.iter().filter(|field| field.may_be_filled()).filter_map(|field| {
            let (sent, echoed) = (sent.get(field.name), echoed.get(field.name));
            (!field.same(sent, echoed) && only_adds(echoed, sent)).then(|| {
                (field.name.to_owned(), Filled { sent: sent.into(), echoed: echoed.into() })
            })
        });
        Self { filled: filled.collect(), own: self.own.clone(), ..Self::default() }
    }

    pub fn after_move(from_azurerm: bool) -> Self {
        Self { unread: true, from_azurerm, ..Self::default() }
    }

    /// The private state after a refresh. A move is noted for the refresh that follows it, and no
    /// longer.
    pub fn after_read(self) -> Self {
        Self {
            from_azurerm: self.from_azurerm && self.unread,
            filled: self.filled,
            own: self.own,
            ..Self::default()
        }
    }

    /// Takes out of `state` what the service itself filled in, where nobody has changed it since.
    pub fn hide_filled(&self, fields: &Fields, state: &mut Value) {
        for (name, Filled { sent, echoed }) in &self.filled {
            if fields.get(name).is_some_and(|field| field.same(state.get(name), &echoed.into())) {
                state.set(name, sent);
            }
        }
    }
}

/// Whether all that `sent` says still stands in `echoed`.
fn only_adds(echoed: &Value, sent: &Value) -> bool {
    match sent {
        Value::Null => true,
        Value::Map(_) => sent.entries().all(|(key, part)| only_adds(echoed.get(key), part)),
        Value::List(items) => {
            items.iter().enumerate().all(|(index, item)| only_adds(echoed.at(index), item))
        }
        _ => echoed == sent,
    }
}
