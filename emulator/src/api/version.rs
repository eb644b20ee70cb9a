use crate::http::{ArmError, ArmResult, Request};

/// The generations of the Fleet API. Each has every field of those before it.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub enum Api {
    Original,
    /// Adds auto-upgrade profiles and VNet integration.
    Spring2025,
    /// Adds labels, gates, concurrency and managed namespaces.
    Current,
    Preview,
}

const VERSIONS: [(&str, Api); 6] = [
    ("2023-10-15", Api::Original),
    ("2024-04-01", Api::Original),
    ("2025-03-01", Api::Spring2025),
    ("2026-02-01-preview", Api::Current),
    ("2026-06-01", Api::Current),
    ("2026-06-02-preview", Api::Preview),
];

/// The request's `api-version`, which ARM demands on every call.
pub fn requested(request: &Request) -> ArmResult<String> {
    request.parameter("api-version").map(|version| version.to_lowercase()).ok_or_else(|| {
        ArmError::new(400, "MissingApiVersionParameter", "The api-version parameter is required.")
    })
}

impl Api {
    /// The generation that a request asks for. `extra` versions count as the newest of their sort.
    pub fn of(request: &Request, extra: &[String]) -> ArmResult<Self> {
        let version = requested(request)?;
        let newest = if version.ends_with("-preview") { Self::Preview } else { Self::Current };
        let known = VERSIONS.into_iter().find(|(name, _)| *name == version).map(|(_, api)| api);
        known.or(extra.contains(&version).then_some(newest)).ok_or_else(|| {
            let names = VERSIONS.map(|(name, _)| name).join(", ");
            let message = format!("The api-version '{version}' is not one of {names}.");
            ArmError::new(400, "NoRegisteredProviderFound", message)
        })
    }

    /// azurerm sends `""` for what is unset, and the versions that it uses put up with that.
    pub fn ignores_empty_text(self) -> bool {
        self < Self::Current
    }
}
