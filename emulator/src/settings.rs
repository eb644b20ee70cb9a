//! The scenario's settings. `docs/guides/emulator.md` describes each.

use std::collections::BTreeMap;
use std::num::{NonZeroU32, NonZeroUsize};
use std::path::PathBuf;
use std::time::Duration;

use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use semver::Version;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::api::id::region;
use crate::json::decode;
use crate::pattern::Pattern;

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub speed: f64,
    pub operation_ms: Option<u64>,
    pub upgrade_ms: Option<u64>,
    pub retry_after_seconds: Option<u64>,
    pub latency_ms: u64,
    pub page_size: NonZeroUsize,
    pub settle_ms: u64,
    pub clock_lag_seconds: u32,
    pub missing_resource_groups: Vec<Pattern>,
    pub quotas: Vec<Usage>,
    pub subnets: Vec<Usage>,
    pub locks: Vec<Lock>,
    pub kubernetes_versions: Vec<String>,
    pub long_term_versions: Vec<String>,
    pub preview_versions: Vec<String>,
    pub regions: BTreeMap<String, Region>,
    pub extra_api_versions: Vec<String>,
    pub aks_api_versions: Vec<String>,
    pub throttle: Throttle,
    pub sign_in: SignIn,
    pub hub: Hub,
    pub echo: Echo,
    pub rules: Rules,
}

impl Default for Settings {
    fn default() -> Self {
        let versions =
            ["1.30.14", "1.31.11", "1.32.5", "1.32.7", "1.33.0", "1.33.2", "1.34.0", "1.34.2"];
        Self {
            speed: 600.0,
            operation_ms: None,
            upgrade_ms: None,
            retry_after_seconds: None,
            latency_ms: 0,
            page_size: const { NonZeroUsize::new(100).unwrap() },
            settle_ms: 0,
            clock_lag_seconds: 0,
            missing_resource_groups: Vec::new(),
            quotas: Vec::new(),
            subnets: Vec::new(),
            locks: Vec::new(),
            kubernetes_versions: versions.map(String::from).into(),
            long_term_versions: Vec::new(),
            preview_versions: Vec::new(),
            regions: BTreeMap::new(),
            extra_api_versions: Vec::new(),
            aks_api_versions: Vec::new(),
            throttle: Throttle::default(),
            sign_in: SignIn::default(),
            hub: Hub::default(),
            echo: Echo::default(),
            rules: Rules::default(),
        }
    }
}

impl Settings {
    /// Checks a document of settings, and reads the files that it names.
    pub fn load(document: Value) -> Result<Self, String> {
        let mut settings: Self = decode("", document)?;
        if settings.speed <= 0.0 {
            return Err("speed: expected a number above 0".into());
        }
        let regions = std::mem::take(&mut settings.regions).into_iter();
        let respelled = regions.map(|(name, it)| Ok((region(&name)?, it)));
        settings.regions =
            respelled.collect::<Result<_, String>>().map_err(|why| format!("regions: {why}"))?;
        for (key, minors) in [
            ("long_term_versions", &settings.long_term_versions),
            ("preview_versions", &settings.preview_versions),
        ] {
            if let Some(minor) =
                minors.iter().find(|it| Version::parse(&format!("{it}.0")).is_err())
            {
                return Err(format!("{key}: {minor:?} is not major.minor"));
            }
        }
        let regional = settings.regions.values().flat_map(|region| &region.kubernetes_versions);
        for version in settings.kubernetes_versions.iter().chain(regional) {
            Version::parse(version).map_err(|_| {
                format!("kubernetes_versions: {version:?} is not major.minor.patch")
            })?;
        }
        if let Some(file) = &settings.hub.ca_file {
            let read = std::fs::read(file);
            settings.hub.ca =
                Some(read.map_err(|e| format!("hub.ca_file: {}: {e}", file.display()))?);
        }
        if let Some(file) = &settings.sign_in.certificate_file {
            let certificate = CertificateDer::from_pem_file(file).map_err(|error| {
                format!("sign_in.certificate_file: {}: {error}", file.display())
            })?;
            settings.sign_in.certificate = Some(certificate);
        }
        Ok(settings)
    }

    /// How long something takes here that takes `seconds` in Azure.
    pub fn scaled(&self, seconds: f64) -> Duration {
        Duration::try_from_secs_f64(seconds / self.speed).unwrap_or(Duration::MAX)
    }

    /// The same for a long-running operation, which a scenario may give a fixed time.
    pub fn operation_time(&self, seconds: f64) -> Duration {
        self.operation_ms.map_or_else(|| self.scaled(seconds), Duration::from_millis)
    }

    /// The Kubernetes versions that AKS has, oldest first.
    pub fn versions(&self) -> Vec<Version> {
        sorted(&self.kubernetes_versions)
    }

    /// Those that one region has.
    pub fn versions_in(&self, location: &str) -> Vec<Version> {
        self.regions
            .get(location)
            .map_or_else(|| self.versions(), |it| sorted(&it.kubernetes_versions))
    }
}

fn sorted(versions: &[String]) -> Vec<Version> {
    let mut versions: Vec<Version> = versions.iter().filter_map(|it| it.parse().ok()).collect();
    versions.sort();
    versions
}

/// How much of a quota or a subnet there is, and how much is in use.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Usage {
    pub name: Pattern,
    pub limit: u64,
    #[serde(default)]
    pub used: u64,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Lock {
    pub name: String,
    pub scope: String,
    pub level: LockLevel,
}

#[derive(Deserialize, PartialEq, Serialize)]
pub enum LockLevel {
    CanNotDelete,
    ReadOnly,
}

/// A region whose versions are not those of the others.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Region {
    kubernetes_versions: Vec<String>,
}

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Throttle {
    pub enabled: bool,
    pub reads: Bucket,
    pub writes: Bucket,
    pub deletes: Bucket,
}

impl Default for Throttle {
    fn default() -> Self {
        let writes = const { Bucket::new(200, 10) };
        Self { enabled: false, reads: const { Bucket::new(250, 25) }, writes, deletes: writes }
    }
}

#[derive(Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Bucket {
    pub burst: NonZeroU32,
    pub per_second: NonZeroU32,
}

impl Bucket {
    const fn new(burst: u32, per_second: u32) -> Self {
        Self {
            burst: NonZeroU32::new(burst).unwrap(),
            per_second: NonZeroU32::new(per_second).unwrap(),
        }
    }
}

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SignIn {
    pub client_secret: String,
    pub token_lifetime_seconds: u32,
    pub request_token: String,
    pub federated_tokens: Vec<String>,
    certificate_file: Option<PathBuf>,
    #[serde(skip)]
    pub certificate: Option<CertificateDer<'static>>,
}

impl Default for SignIn {
    fn default() -> Self {
        Self {
            client_secret: "emulator-secret".into(),
            token_lifetime_seconds: 3600,
            request_token: "emulator-request-token".into(),
            federated_tokens: Vec::new(),
            certificate_file: None,
            certificate: None,
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Hub {
    pub server: Option<String>,
    pub token: Option<String>,
    ca_file: Option<PathBuf>,
    #[serde(skip)]
    pub ca: Option<Vec<u8>>,
    /// The rest is for `--hub`.
    pub namespaces: Vec<String>,
    /// By member, why it cannot apply objects.
    pub failing: BTreeMap<String, String>,
    pub lagging: Vec<String>,
    pub broken_images: Vec<String>,
}

/// Other readings of how the service echoes what it was sent.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Echo {
    pub default_concurrency: bool,
    pub canonical_quantities: bool,
    pub namespace_defaults: bool,
    pub empty_collections: bool,
    pub empty_first_page: bool,
    pub id_case: IdCase,
}

#[derive(Clone, Copy, Default, Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
pub enum IdCase {
    /// Cluster ids come back with `resourcegroups`, as AKS spells them.
    #[default]
    #[serde(alias = "recorded")]
    Aks,
    Lower,
    Upper,
}

/// Other readings of what the service accepts.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Rules {
    pub always_async: bool,
    pub serialize_writes: bool,
    pub refuse_service_labels: bool,
    pub replace_labels_on_patch: bool,
    pub keep_preview_fields: bool,
    pub refuse_deletes_in_use: bool,
    pub refuse_read_only: bool,
    pub refuse_skip_when_halted: bool,
    pub strict_create_only: bool,
    pub upgrade_to_any_version: bool,
    pub skip_failed_clusters: bool,
}
