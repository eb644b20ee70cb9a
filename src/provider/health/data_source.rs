//! `aksfleet_health`.

use std::collections::BTreeMap;

use async_trait::async_trait;
use jiff::Timestamp;

use super::signals::{self, Signals};
use super::{incidents, refuse_queries};
use crate::fleet::cluster::ClusterId;
use crate::fleet::health_check::{Reading, Window};
use crate::fleet::lists::some_of;
use crate::plugin::{DataSource, Diagnostic, Diagnostics, Path, Value};
use crate::provider::schema::formats::{ArmId, Name};
use crate::provider::schema::ids::{self, FLEET_ID};
use crate::provider::schema::{Attribute, Declared, Field, Fields, Text, Texts, Timeout};
use crate::provider::session::Session;
use crate::provider::session::errors::{failed_to, named};

const GROUP: Attribute<Text> = Attribute::new("group");
const MEMBER_NAMES: Attribute<Texts> = Attribute::new("member_names");

pub struct Health(Fields);

impl Health {
    pub fn new() -> Self {
        let clusters = [
            Field::text(FLEET_ID, ArmId([ids::FLEET]), "The fleet.").required(),
            Field::text(GROUP, Name(50), "Only the members of this update group."),
            Field::list(MEMBER_NAMES, Name(50), "Only these members.").never_empty(),
        ];
        let verdict = signals::found_fields("It is the worst of the whole `healthy_for`.");
        Self(
            signals::fields("up to now")
                .led_by(clusters)
                .and(verdict)
                .and([Timeout::block(&[Timeout::READ])]),
        )
    }
}

impl Declared for Health {
    fn description(&self) -> String {
        "Says whether a fleet's AKS clusters have been healthy for a time, as an upgrade's \
         `health_check` would. A signal that cannot be read gives `Unknown`, and no error."
            .to_owned()
    }

    fn fields(&self) -> &Fields {
        &self.0
    }
}

#[async_trait]
impl DataSource<Session> for Health {
    async fn read(
        &self,
        session: &Session,
        config: &Value,
        _: &mut Diagnostics,
    ) -> Result<Value, Diagnostic> {
        let (azure, clean) = (session.azure(Timeout::READ.of(config))?, self.0.clean(config));
        let fleet = ids::required(config, FLEET_ID, ids::FLEET)?;
        let signals =
            Signals::read(&clean).ok_or_else(|| Diagnostic::bug("The check has no soak."))?;
        refuse_queries(&azure, &signals, &Path::default()).await?;

        let roster = session
            .roster(&azure, &fleet)
            .await
            .map_err(failed_to("list the members of", &fleet))?;
        let roster = roster.ok_or_else(|| {
            Diagnostic::error("No such fleet", format!("Azure has no {fleet}.")).at(FLEET_ID)
        })?;
        let (group, names) =
            (GROUP.known(&clean), MEMBER_NAMES.of(&clean).known().unwrap_or_default());
        let absent = some_of(names.iter().filter(|it| !roster.aks_clusters.contains_key(*it)));
        if !absent.is_empty() {
            let detail =
                format!("The {} has no AKS member of these names: {absent}.", named(&fleet));
            return Err(Diagnostic::error("No such member", detail).at(MEMBER_NAMES));
        }
        let members = roster.members.iter().filter(|it| {
            (group.is_none() || it.group.as_deref() == group)
                && (names.is_empty() || names.contains(&it.name))
        });
        let clusters = members.filter_map(|it| {
            Some((it.name.clone(), ClusterId::new(&roster.aks_clusters.get(&it.name)?.to_string())))
        });
        let window = Window::new(
            BTreeMap::from_iter(clusters),
            Timestamp::MIN,
            signals.soak,
            Timestamp::now(),
        );

        let incidents = incidents(&azure, &fleet, &signals, &window).await?;
        let worst = incidents.iter().filter(|it| window.holds(it)).map(|it| it.verdict).max();
        let reading = Reading::new(&window, incidents);
        let verdict = worst.map_or(reading.verdict, |it| it.max(reading.verdict));
        Ok(self.0.answer(config, &Value::object(signals::found(verdict, &reading))))
    }
}
