//! A run's `properties.status`, as ARM writes it. A staged run is put into the same form.

use jiff::Timestamp;
use serde::Deserialize;

use super::State;
use crate::fleet::json::or_default;
use crate::fleet::rollout::Order;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Run {
    #[serde(deserialize_with = "or_default")]
    pub status: Status,
    #[serde(deserialize_with = "or_default")]
    pub stages: Vec<Stage>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Stage {
    #[serde(deserialize_with = "or_default")]
    pub name: String,
    #[serde(deserialize_with = "or_default")]
    pub status: Status,
    #[serde(deserialize_with = "or_default")]
    pub groups: Vec<Group>,
    #[serde(flatten)]
    pub gates: Gates,
    #[serde(rename = "afterStageWaitStatus")]
    pub wait: Option<Wait>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Group {
    #[serde(deserialize_with = "or_default")]
    pub name: String,
    #[serde(deserialize_with = "or_default")]
    pub status: Status,
    #[serde(deserialize_with = "or_default")]
    pub members: Vec<Member>,
    #[serde(flatten)]
    pub gates: Gates,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Member {
    #[serde(deserialize_with = "or_default")]
    pub name: String,
    #[serde(deserialize_with = "or_default")]
    pub cluster_resource_id: String,
    #[serde(deserialize_with = "or_default")]
    pub status: Status,
    message: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Gates {
    #[serde(deserialize_with = "or_default")]
    pub before_gates: Vec<Gate>,
    #[serde(deserialize_with = "or_default")]
    pub after_gates: Vec<Gate>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Gate {
    pub display_name: Option<String>,
    pub gate_id: Option<String>,
    #[serde(deserialize_with = "or_default")]
    pub status: Status,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Wait {
    pub wait_duration_in_seconds: Option<i64>,
    #[serde(deserialize_with = "or_default")]
    pub status: Status,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    #[serde(deserialize_with = "or_default")]
    pub state: State,
    start_time: Option<String>,
    completed_time: Option<String>,
    error: Option<Error>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
struct Error {
    code: Option<String>,
    message: Option<String>,
    #[serde(deserialize_with = "or_default")]
    details: Vec<Error>,
}

impl Run {
    pub fn order(&self) -> Order<'_> {
        Order::new(self.stages.iter().map(|stage| stage.name.as_str()))
    }

    pub fn groups(&self) -> impl Iterator<Item = (&Stage, &Group)> {
        self.stages.iter().flat_map(|stage| stage.groups.iter().map(move |group| (stage, group)))
    }
}

impl Member {
    pub fn new(name: &str, cluster_resource_id: String, status: Status) -> Self {
        Self { name: name.to_owned(), cluster_resource_id, status, message: None }
    }

    /// The error and the message, of which one often repeats the other.
    pub fn words(&self) -> String {
        let message = self.message.as_deref().unwrap_or_default();
        match self.status.error_text() {
            Some(error) if error.contains(message) => error,
            Some(error) => format!("{error} ({message})"),
            None => message.to_owned(),
        }
    }
}

impl Status {
    pub fn new(state: State, start: Option<Timestamp>, end: Option<Timestamp>) -> Self {
        let [start_time, completed_time] = [start, end].map(|it| it.map(|it| it.to_string()));
        Self { state, start_time, completed_time, error: None }
    }

    pub fn with_error(self, message: Option<String>) -> Self {
        Self { error: Some(Error { message, ..Error::default() }), ..self }
    }

    pub fn started_at(&self) -> Option<Timestamp> {
        self.start_time.as_ref()?.parse().ok()
    }

    pub fn completed_at(&self) -> Option<Timestamp> {
        self.completed_time.as_ref()?.parse().ok()
    }

    pub fn error_text(&self) -> Option<String> {
        self.error.as_ref().map(Error::text).filter(|text| !text.is_empty())
    }
}

impl Error {
    fn text(&self) -> String {
        let own = [&self.code, &self.message].into_iter().flatten().cloned();
        let parts = own.chain(self.details.iter().map(Self::text));
        parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join(": ")
    }
}
