//! The `provider "aksfleet"` block.

use tokio_util::sync::CancellationToken;

use super::Session;
use super::tags::TagPolicy;
use crate::arm::{Client, SETTINGS, Setting, SettingKind, Settings, SettingsError};
use crate::hub::APPLICATION_ID;
use crate::plugin::{Configure, Diagnostic, Path, Value};
use crate::provider::schema::formats::AnyText;
use crate::provider::schema::{Attribute, BlockDiagnostics, Declared, Field, Fields, Text};

const API_VERSION: Attribute<Text> = Attribute::new("api_version");
const METADATA_HOST: Attribute<Text> = Attribute::new("metadata_host");

pub struct ProviderBlock(Fields);

impl ProviderBlock {
    pub fn new() -> Self {
        let fields = Fields::new(SETTINGS.iter().map(field)).and(TagPolicy::fields());
        Self(fields.rule(check_settings).rule(TagPolicy::check))
    }
}

impl Declared for ProviderBlock {
    fn description(&self) -> String {
        "Manages Azure Kubernetes Fleet Manager. It signs in as azurerm does, with the same \
         arguments and `ARM_*` variables."
            .to_owned()
    }

    fn fields(&self) -> &Fields {
        &self.0
    }
}

impl Configure<Session> for ProviderBlock {
    fn configure(&self, config: &Value, stop: CancellationToken) -> Result<Session, Diagnostic> {
        let settings = resolve(config, |name| std::env::var(name).ok()).map_err(|error| {
            Diagnostic::error(format!("Invalid {}", error.setting), format!("{}.", error.message))
                .at(Path::to(error.setting))
        })?;
        let api_version =
            (!API_VERSION.of(config).is_unknown()).then(|| settings.api_version().to_owned());
        let arm = match SETTINGS.iter().find(|setting| config.get(setting.name).is_unknown()) {
            Some(unknown) => Err(unknown.name),
            None => Ok(Client::new(settings)),
        };
        if let Ok(arm) = &arm {
            arm.sign_in_early(format!("{APPLICATION_ID}/.default"), stop.clone());
        }
        Ok(Session::new(arm, api_version, TagPolicy::new(&self.0.clean(config)), stop))
    }
}

fn field(setting: &Setting) -> Field {
    let variables = setting.variables.join("` or `");
    let description = format!("{} Also read from `{variables}`.", setting.description);
    match setting.kind {
        SettingKind::Flag => Field::flag(setting.name, description),
        SettingKind::Text => Field::text(setting.name, AnyText, description),
        SettingKind::Secret => Field::text(setting.name, AnyText, description).sensitive(),
    }
}

/// Checks each argument alone, so that all mistakes show at once and none comes from a variable.
fn check_settings(config: &Value, report: &mut BlockDiagnostics) {
    for setting in SETTINGS.iter().filter(|setting| config.get(setting.name).is_set()) {
        let mut alone = Value::object([(setting.name, config.get(setting.name).clone())]);
        if setting.name == "environment" && !METADATA_HOST.of(config).is_null() {
            // Any cloud may be named when its endpoints are looked up.
            alone.set(METADATA_HOST.name, "localhost");
        }
        if let Err(error) = resolve(&alone, |_| None) {
            report.refuse(Path::to(error.setting), format!("{}.", error.message));
        }
    }
}

fn resolve(
    config: &Value,
    env: impl Fn(&str) -> Option<String>,
) -> Result<Settings, SettingsError> {
    let explicit = |name: &str| match config.get(name) {
        Value::Bool(flag) => Some(flag.to_string()),
        other => other.as_str().map(str::to_owned),
    };
    Settings::resolve(explicit, env)
}
