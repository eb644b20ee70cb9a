//! `aksfleet_generate_update_run`.

use async_trait::async_trait;
use jiff::SignedDuration;

use crate::arm::Write;
use crate::plugin::{Action, Diagnostic, Diagnostics, Progress, Value};
use crate::provider::schema::formats::ArmId;
use crate::provider::schema::{Attribute, Declared, Field, Fields, Text, Timeout, ids};
use crate::provider::session::errors::{failed_to, named};
use crate::provider::session::{Azure, Session};

const PROFILE: Attribute<Text> = Attribute::new("auto_upgrade_profile_id");
const INVOKE: Timeout = Timeout::new("invoke", SignedDuration::from_mins(60));

pub struct Generate(Fields);

impl Generate {
    pub fn new() -> Self {
        let profile = "The profile whose channel and strategy the run takes. It may be disabled.";
        Self(Fields::new([
            Field::text(PROFILE, ArmId([ids::AUTO_UPGRADE_PROFILE]), profile).required(),
            Timeout::block(&[INVOKE]),
        ]))
    }
}

impl Declared for Generate {
    fn description(&self) -> String {
        "Makes an update run for the version that an auto-upgrade profile's channel is at, and \
         reports its id. It does not start the run. Until the channel moves, a repeat gives the \
         same run."
            .to_owned()
    }

    fn fields(&self) -> &Fields {
        &self.0
    }
}

#[async_trait]
impl Action<Session> for Generate {
    async fn invoke(
        &self,
        session: &Session,
        config: &Value,
        progress: Progress<'_>,
        _: &mut Diagnostics,
    ) -> Result<(), Diagnostic> {
        let profile = ids::required(config, PROFILE, ids::AUTO_UPGRADE_PROFILE)?;
        let Azure { arm, deadline } = &session.azure(INVOKE.of(config))?;
        let verb = "generate a run from";
        let accepted =
            arm.write(Write::action(&profile, "generateUpdateRun", None), deadline).await;
        let accepted = accepted.map_err(failed_to(verb, &profile))?;
        if let Some(operation) = &accepted.operation {
            arm.finish(operation, deadline).await.map_err(failed_to(verb, &profile))?;
        }
        let body = accepted.body.unwrap_or_default();
        progress(match body["id"].as_str().and_then(|id| id.parse().ok()) {
            Some(run) => format!("generated {}: {run}", named(&run)),
            None => "generated an update run, which aksfleet_update_runs lists".to_owned(),
        });
        Ok(())
    }
}
