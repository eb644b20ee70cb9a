use super::resolve;
use crate::arm::cloud::CloudSource;
use crate::arm::{SETTINGS, SettingKind, Settings};

#[test]
fn an_argument_wins_over_the_first_variable_that_is_set() {
    let token = |given: &[(&str, &str)]| {
        resolve(given).unwrap().text("oidc_request_token").map(str::to_owned)
    };
    let variables = [
        ("ARM_OIDC_REQUEST_TOKEN", " "),
        ("ACTIONS_ID_TOKEN_REQUEST_TOKEN", "second\n"),
        ("SYSTEM_ACCESSTOKEN", "third"),
    ];
    assert_eq!(token(&variables).unwrap(), "second");
    assert_eq!(token(&[variables[1], ("oidc_request_token", "own")]).unwrap(), "own");
    assert_eq!(token(&[]), None);
}

#[test]
fn the_api_version_is_stable_unless_a_preview_is_named() {
    let version = |it: Settings| it.api_version().to_owned();
    assert_eq!(version(resolve(&[]).unwrap()), "2026-06-01");
    let preview = resolve(&[("AKSFLEET_API_VERSION", "2026-06-02-Preview ")]).unwrap();
    assert_eq!(version(preview), "2026-06-02-preview");
}

#[test]
fn a_bad_value_names_its_setting_and_what_is_allowed() {
    for (name, value, setting, words) in [
        ("ARM_USE_MSI", "maybe", "use_msi", "(from ARM_USE_MSI) is not true or false"),
        ("api_version", "latest", "api_version", "such as 2026-06-01"),
        ("api_version", "2026-06-01&x=1", "api_version", "such as 2026-06-01"),
        ("subscription_id", "Production", "subscription_id", "GUID"),
        ("tenant_id", "..", "tenant_id", "domain name"),
        ("environment", "germany", "environment", "public, usgovernment or china"),
        ("metadata_host", "http://127.0.0.1:1", "metadata_host", "HTTPS"),
        ("metadata_host", "127.0.0.1:1/path", "metadata_host", "HTTPS"),
    ] {
        let error = resolve(&[(name, value)]).unwrap_err();
        assert!(error.setting == setting && error.message.contains(words), "{error}");
    }
}

#[test]
fn each_cloud_has_its_own_endpoints() {
    for (name, manager, authority) in [
        ("Public", "management.azure.com", "login.microsoftonline.com"),
        ("US Government", "management.usgovcloudapi.net", "login.microsoftonline.us"),
        ("AzureChinaCloud", "management.chinacloudapi.cn", "login.chinacloudapi.cn"),
    ] {
        let CloudSource::Known(cloud) = resolve(&[("environment", name)]).unwrap().cloud else {
            panic!("{name} needs no discovery")
        };
        assert_eq!(cloud.scope(), format!("https://{manager}/.default"));
        assert_eq!(cloud.authority.host_str(), Some(authority));
    }
}

#[test]
fn debug_shows_no_secret() {
    let secrets = SETTINGS.iter().filter(|it| it.kind == SettingKind::Secret);
    let given: Vec<_> = secrets.map(|it| (it.name, "hunter2")).collect();
    let shown = format!("{:?}", resolve(&given).unwrap());
    assert!(shown.contains("client_secret") && !shown.contains("hunter2"), "{shown}");
}

#[test]
fn the_guide_names_every_setting_and_variable() {
    let guide = include_str!("../../../docs/guides/authentication.md");
    for setting in SETTINGS.iter().filter(|it| it.name != "api_version") {
        let usual = format!("ARM_{}", setting.name.to_uppercase());
        for name in setting.variables.iter().filter(|it| **it != usual).chain([&setting.name]) {
            assert!(guide.contains(&format!("`{name}`")), "{name}");
        }
    }
}
