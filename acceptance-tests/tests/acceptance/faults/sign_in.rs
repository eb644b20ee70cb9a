use std::fs;
use std::os::unix::fs::PermissionsExt;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use p12_keystore::{Certificate, KeyStore, KeyStoreEntry, PrivateKeyChain};

use super::*;

const READ_FLEET: &str = r#"
data "aksfleet_fleet" "test" {
  name                = local.fleet_name
  resource_group_name = local.resource_group_name
}
"#;
const REQUEST_TOKEN: &str = "emulator-request-token";

/// A workspace that reads a fleet, and has no client secret.
fn signed_out(scenario: &str) -> Option<(Emulator, Workspace)> {
    let (emulator, tf) = in_process::on_emulator(scenario)?;
    emulator.create_fleet();
    tf.config(READ_FLEET).env_remove("ARM_CLIENT_SECRET");
    Some((emulator, tf))
}

/// Plans with these variables, and tells what was asked of the emulator, apart from its metadata.
fn plan_with(emulator: &Emulator, tf: &Workspace, variables: &[(&str, &str)]) -> (Output, String) {
    emulator.clear_requests();
    let output = run(tf.command(&["plan", "-json"]).envs(variables.iter().copied()));
    let requests = emulator.requests();
    let steps = requests.iter().filter(|it| it.kind != "metadata");
    let steps = steps
        .map(|it| it.body["method"].as_str().filter(|_| it.kind == "token").unwrap_or(&it.kind));
    (output, steps.collect::<Vec<_>>().join(" "))
}

fn sign_ins(emulator: &Emulator) -> Vec<Request> {
    emulator.requests().into_iter().filter(|it| it.kind == "token").collect()
}

#[test]
fn each_way_signs_in_once() {
    let Some((emulator, tf)) = signed_out(r#"sign_in.federated_tokens = ["federated"]"#) else {
        return;
    };
    let key = rcgen::KeyPair::generate_for(&rcgen::PKCS_RSA_SHA256).unwrap();
    let certificate = rcgen::CertificateParams::default().self_signed(&key).unwrap();
    let chain = [Certificate::from_der(certificate.der()).unwrap()];
    let entry = PrivateKeyChain::new(key.serialize_der(), [1], chain);
    let mut store = KeyStore::new();
    store.add_entry("client", KeyStoreEntry::PrivateKeyChain(entry));
    let archive = store.writer("password").encryption_iterations(1).mac_iterations(1).write();
    let archive = STANDARD.encode(archive.unwrap());
    tf.file("client.pem", &(key.serialize_pem() + &certificate.pem()));
    tf.file("secret", "emulator-secret\n").file("token", "federated\n");
    emulator.scenario(&format!("sign_in.certificate_file = {:?}", tf.path("client.pem")));

    let [github, pipelines, identity] =
        ["oidc/github", "oidc/azure-pipelines", "metadata/identity/oauth2/token"]
            .map(|path| format!("{}/{path}", emulator.url()));
    let oidc = ("ARM_USE_OIDC", "true");
    let password = ("ARM_CLIENT_CERTIFICATE_PASSWORD", "password");
    let ways: [(&[(&str, &str)], &str); 9] = [
        (&[("ARM_CLIENT_SECRET_FILE_PATH", "secret")], "secret"),
        (&[("ARM_CLIENT_CERTIFICATE_PATH", "client.pem")], "certificate"),
        (&[("ARM_CLIENT_CERTIFICATE", &archive), password], "certificate"),
        (&[oidc, ("ARM_OIDC_TOKEN", "federated")], "federated"),
        (&[oidc, ("ARM_OIDC_TOKEN_FILE_PATH", "token")], "federated"),
        (
            &[
                oidc,
                ("ACTIONS_ID_TOKEN_REQUEST_URL", &github),
                ("ACTIONS_ID_TOKEN_REQUEST_TOKEN", REQUEST_TOKEN),
            ],
            "oidc federated",
        ),
        (
            &[
                oidc,
                ("SYSTEM_OIDCREQUESTURI", &pipelines),
                ("SYSTEM_ACCESSTOKEN", REQUEST_TOKEN),
                ("ARM_ADO_PIPELINE_SERVICE_CONNECTION_ID", "connection"),
            ],
            "oidc federated",
        ),
        (
            &[
                ("ARM_USE_AKS_WORKLOAD_IDENTITY", "true"),
                ("ARM_CLIENT_ID", ""),
                ("AZURE_CLIENT_ID", CLIENT_ID),
                ("AZURE_FEDERATED_TOKEN_FILE", "token"),
            ],
            "federated",
        ),
        (&[("ARM_USE_MSI", "true"), ("ARM_MSI_ENDPOINT", &identity)], "msi"),
    ];
    for (variables, expected) in ways {
        let (output, steps) = plan_with(&emulator, &tf, variables);
        output.assert_success();
        assert_eq!(steps, format!("{expected} arm"), "{variables:?}");
        assert_eq!(emulator.requests().pop().unwrap().client_id.as_deref(), Some(CLIENT_ID));
    }
}

#[test]
fn the_azure_cli_gives_one_token_and_its_subscription() {
    let Some((emulator, tf)) = signed_out("") else { return };
    let issued = emulator.control("POST", "tokens", json!({ "client_id": "a-person" }));
    let token = json!({
        "accessToken": issued["access_token"], "expires_on": issued["expires_on"],
        "tokenType": "Bearer",
    });
    let script = format!(
        r#"#!/bin/sh
        (IFS=,; echo "$*") >>"$HOME/calls"
        [ -z "$REFUSAL" ] || {{ echo "$REFUSAL" >&2; exit 1; }}
        case $2 in show) echo '{{"id": "{SUBSCRIPTION_ID}"}}' ;; *) echo '{token}' ;; esac"#
    );
    tf.file("bin/az", &script).append(&READ_FLEET.replace("test", "again"));
    fs::set_permissions(tf.path("bin/az"), fs::Permissions::from_mode(0o755)).unwrap();
    tf.env("PATH", tf.path("bin")).env_remove("ARM_USE_CLI").env_remove("ARM_SUBSCRIPTION_ID");

    let (output, steps) = plan_with(&emulator, &tf, &[]);
    output.assert_success();
    assert_eq!(steps, "arm arm");
    assert_eq!(emulator.requests().pop().unwrap().client_id.as_deref(), Some("a-person"));

    let scope = format!("{}/.default", emulator.url());
    let own_line = r#"az login --tenant "t" --scope "s" --claims-challenge "eyJ4Ijp7fX0=""#;
    for (refusal, login) in [
        (
            "AADSTS50076: Use MFA.".to_owned(),
            format!("az login --tenant {TENANT_ID} --scope {scope:?}"),
        ),
        (format!("AADSTS50076: Use MFA.\naz logout\n{own_line}"), own_line.to_owned()),
    ] {
        let refused = [("REFUSAL", refusal.as_str()), ("ARM_SUBSCRIPTION_ID", SUBSCRIPTION_ID)];
        let (output, _) = plan_with(&emulator, &tf, &refused);
        let error = output.assert_error("Signing in with the Azure CLI failed");
        assert!(error.contains("AADSTS50076") && error.contains(&login), "{error}");
    }

    let calls = fs::read_to_string(tf.home().join("calls")).unwrap();
    let token = |whose| format!("account,get-access-token,-o,json,--scope,{scope},{whose}");
    let by_subscription = token(format!("--subscription,{SUBSCRIPTION_ID}"));
    let expected = [
        "account,show,--output,json",
        &token(format!("--tenant,{TENANT_ID}")),
        &by_subscription,
        &by_subscription,
    ];
    assert_eq!(calls.lines().collect::<Vec<_>>(), expected);
}

#[test]
fn a_fixed_oidc_token_is_exchanged_before_its_first_use() {
    let Some((emulator, tf)) = on_emulator(r#"sign_in.federated_tokens = ["brief"]"#) else {
        return;
    };
    tf.env_remove("ARM_CLIENT_SECRET").env("ARM_USE_OIDC", "true").env("ARM_OIDC_TOKEN", "brief");
    // The fleet waits for something slow, as it would for its clusters.
    tf.config(&FLEET.replace("\n}", "\n  depends_on = [terraform_data.slow]\n}")).append(
        r#"resource "terraform_data" "slow" {
             provisioner "local-exec" { command = "until [ -e done ]; do sleep 0.05; done" }
           }"#,
    );
    tf.run(&["plan", "-out=saved"]).assert_success();
    emulator.clear_requests();
    let mut apply = tf.start_apply(&["saved"]);
    apply.wait_for("a sign-in", || sign_ins(&emulator).iter().any(|it| it.status == Some(200)));
    emulator.scenario(r#"sign_in.federated_tokens = ["another"]"#);
    tf.file("done", "");
    apply.wait().assert_success();
    assert_eq!(emulator.get("")["name"], FLEET_NAME);
}

#[test]
fn a_failed_sign_in_names_the_way_and_the_aadsts_code() {
    let Some((emulator, tf)) = signed_out(r#"sign_in.federated_tokens = ["another"]"#) else {
        return;
    };
    let oidc = [("ARM_USE_OIDC", "true"), ("ARM_OIDC_TOKEN", "wrong-token")];
    let failures: [(&[(&str, &str)], _, _); 3] = [
        (&[("ARM_CLIENT_SECRET", "wrong-secret")], "secret", ["a client secret", "AADSTS7000215"]),
        (&oidc, "federated", ["an OIDC token", "AADSTS700213"]),
        (&[], "", ["No way to sign in", "client_secret"]),
    ];
    for (variables, expected, [way, cause]) in failures {
        let (output, steps) = plan_with(&emulator, &tf, variables);
        assert!(output.assert_lacks("wrong-").assert_error(way).contains(cause), "{output}");
        assert_eq!(steps, expected);
    }
    tf.validate().assert_success();
}

#[test]
fn a_401_renews_once_and_reads_the_token_file_again() {
    let scenario = r#"sign_in.federated_tokens = ["first"]"#;
    let Some((emulator, tf)) = members_in_process(scenario, &["a"]) else { return };
    tf.env_remove("ARM_CLIENT_SECRET").env("ARM_USE_OIDC", "true");
    tf.env("ARM_OIDC_TOKEN_FILE_PATH", "token").file("token", "first");
    emulator.hold("operation", "*");
    let mut apply = tf.start_apply(&[]);
    emulator.wait_until_held(&mut apply);
    tf.file("token", "second");
    emulator.scenario(&scenario.replace("first", "second")).control(
        "DELETE",
        "tokens",
        Value::Null,
    );
    emulator.release();
    apply.wait().assert_success();
    assert_eq!(sign_ins(&emulator).len(), 2);
    assert_eq!(live(&emulator, "a")["provisioningState"], "Succeeded");

    emulator.clear_requests().fault(json!({ "effect": "error", "status": 401 }));
    tf.plan_fails().assert_error("ExpiredAuthenticationToken");
    assert_eq!((sign_ins(&emulator).len(), count(&emulator, "GET", "a")), (2, 2));
}

#[test]
fn an_apply_outlives_its_token_with_a_new_assertion() {
    let Some((emulator, tf)) = members_in_process("sign_in.token_lifetime_seconds = 8", &["a"])
    else {
        return;
    };
    tf.env_remove("ARM_CLIENT_SECRET").env("ARM_USE_OIDC", "true");
    tf.env("ARM_OIDC_REQUEST_URL", format!("{}/oidc/github", emulator.url()));
    tf.env("ARM_OIDC_REQUEST_TOKEN", REQUEST_TOKEN);
    emulator.hold("operation", "*");
    let mut apply = tf.start_apply(&[]);
    emulator.wait_until_held(&mut apply);
    emulator.scenario("sign_in.token_lifetime_seconds = 3600");
    apply.wait_for("a renewal", || sign_ins(&emulator).len() > 1);
    emulator.release();
    apply.wait().assert_success();
    let sign_ins = sign_ins(&emulator);
    assert_ne!(sign_ins[0].body["assertion_sha256"], sign_ins[1].body["assertion_sha256"]);
}
