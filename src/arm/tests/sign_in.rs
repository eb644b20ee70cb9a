use std::time::Duration;

use aws_lc_rs::signature::{RSA_PKCS1_2048_8192_SHA256, UnparsedPublicKey};
use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use futures::future::join_all;
use p12_keystore::{Certificate, KeyStore, KeyStoreEntry, PrivateKeyChain};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::server::{Answer, CLIENT_SECRET, Server, token};
use super::{fleet, patient};
use crate::arm::{Client, Deadline, Error};

const SCOPE: &str = "hub/.default";

async fn token_of(client: &Client) -> Result<String, Error> {
    Ok(client.token(SCOPE, &patient()).await?.expose().to_owned())
}

#[tokio::test]
async fn many_callers_share_one_sign_in_or_one_refusal() {
    let server = Server::answering([]).await;
    let client = server.client();
    let tokens = join_all((0..20).map(|_| token_of(&client))).await;
    assert!(tokens.into_iter().all(|token| token.unwrap() == "access-token-0"));
    assert_eq!(server.sign_ins()[0].parameter("client_secret").unwrap(), CLIENT_SECRET);

    let description = format!("AADSTS7000215: \"{CLIENT_SECRET}\" is wrong.\r\nTrace ID: 1");
    let refusal = json!({"error": "invalid_client", "error_description": description});
    server.on_sign_in(move |_, _| Answer::text(401, refusal.to_string()));
    let client = server.client();
    for outcome in join_all((0..20).map(|_| token_of(&client))).await {
        let error = outcome.unwrap_err();
        assert_eq!(
            error.to_string(),
            "signing in with a client secret failed: invalid_client: \
             AADSTS7000215: \"[redacted]\" is wrong.\nTrace ID: 1\n(HTTP 401)"
        );
        assert!(error.advice().unwrap().contains("secret's value"));
    }
    assert_eq!(server.sign_ins().len(), 2);
}

#[tokio::test]
async fn a_fault_of_the_sign_in_service_is_retried_and_its_404_is_no_missing_object() {
    let server = Server::answering([]).await;
    server.on_sign_in(|_, count| Answer::error(if count < 2 { 503 } else { 404 }, "NotFound"));
    let error = server.client().get_opt(&fleet(), &patient()).await.unwrap_err();
    assert!(matches!(error, Error::SignIn { .. }));
    assert_eq!(server.sign_ins().len(), 3);
}

#[tokio::test]
async fn a_401_renews_the_token_once() {
    let server = Server::answering([Answer::error(401, "InvalidAuthenticationToken")]).await;
    let error = server.client().get(&fleet(), &patient()).await.unwrap_err();
    assert_eq!(error.status(), Some(401));
    let sent: Vec<_> =
        server.requests().iter().map(|it| it.headers["authorization"].clone()).collect();
    assert_eq!(sent, ["Bearer access-token-0", "Bearer access-token-1"]);
}

#[tokio::test]
async fn each_renewal_reads_the_token_file_again() {
    let server = Server::answering([]).await;
    server.on_sign_in(|_, count| token(count, 0));
    let path = server.file("token", "first\n");
    let client = server.client_with(&[
        ("use_aks_workload_identity", "TRUE"),
        ("client_id", ""),
        ("AZURE_CLIENT_ID", "pod"),
        ("AZURE_FEDERATED_TOKEN_FILE", &path),
    ]);
    token_of(&client).await.unwrap();
    server.file("token", "\u{feff}second\r\n");
    assert_eq!(token_of(&client).await.unwrap(), "access-token-1");
    let sign_ins = server.sign_ins();
    let sent: Vec<_> = sign_ins.iter().flat_map(|it| it.parameter("client_assertion")).collect();
    assert_eq!(sent, ["first", "second"]);
    assert_eq!(sign_ins[0].parameter("client_id").unwrap(), "pod");
}

#[tokio::test]
async fn a_ci_service_is_asked_for_each_assertion() {
    for (connection, method, field, query) in [
        ("", "GET", "value", "job=1&audience=api%3A%2F%2FAzureADTokenExchange"),
        ("a&b", "POST", "oidcToken", "job=1&api-version=7.1&serviceConnectionId=a%26b"),
    ] {
        let server = Server::start(move |_, n| Answer::ok(json!({field: format!("id-{n}")}))).await;
        server.on_sign_in(|_, count| token(count, 0));
        let client = server.client_with(&[
            ("use_oidc", "1"),
            ("oidc_request_url", &format!("https://{}/oidc?job=1", server.host)),
            ("oidc_request_token", "job-token"),
            ("ado_pipeline_service_connection_id", connection),
        ]);
        token_of(&client).await.unwrap();
        token_of(&client).await.unwrap();
        let asked = &server.requests()[1];
        assert_eq!((asked.method.as_str(), asked.url.query()), (method, Some(query)));
        assert_eq!(asked.headers["authorization"], "Bearer job-token");
        assert_eq!(server.sign_ins()[1].parameter("client_assertion").unwrap(), "id-1");
    }
}

/// A token that is shaped like Entra's, with these claims.
fn jwt(claims: Value) -> String {
    format!("eyJ0.{}.signature", URL_SAFE_NO_PAD.encode(claims.to_string()))
}

#[tokio::test]
async fn a_given_oidc_token_is_exchanged_for_both_scopes_before_anyone_asks() {
    for setting in ["oidc_token", "oidc_token_file_path"] {
        let server = Server::answering([Answer::ok(json!({"name": "prod"}))]).await;
        let given = jwt(json!({"exp": jiff::Timestamp::now().as_second()}));
        let value = if setting == "oidc_token" { given } else { server.file("token", given) };
        let client = server.client_with(&[("use_oidc", "true"), (setting, &value)]);
        client.sign_in_early(SCOPE.to_owned(), CancellationToken::new());
        let deadline = patient();
        while server.sign_ins().len() < 2 {
            deadline.sleep(Duration::from_millis(1)).await.unwrap();
        }

        server.on_sign_in(|_, _| Answer::error(400, "AADSTS700024"));
        client.get(&fleet(), &deadline).await.unwrap();
        assert_eq!(token_of(&client).await.unwrap(), "access-token-1");
    }
}

#[tokio::test]
async fn a_sign_in_that_one_caller_gives_up_on_fails_no_other() {
    let server = Server::answering([]).await;
    let (never, stop) = (CancellationToken::new(), CancellationToken::new());
    let hasty = Deadline::new(Duration::MAX, stop.clone());
    server.on_sign_in(move |_, count| {
        stop.cancel();
        if count == 0 { token(0, 3600).behind(&never) } else { token(count, 3600) }
    });
    let client = server.client();
    let (first, second) = tokio::join!(biased; client.token(SCOPE, &hasty), token_of(&client));
    assert!(first.unwrap_err().is_cancelled());
    assert_eq!(second.unwrap(), "access-token-1");
}

#[tokio::test]
async fn a_demand_for_a_second_factor_gets_the_login_that_meets_it() {
    const TENANT: &str = "00000000-0000-0000-0000-00000000000b";
    let usual = STANDARD.encode(r#"{"access_token":{"acrs":{"essential":true,"values":["p1"]}}}"#);
    let refusal = |message| {
        let error = json!({"code": "RequestDisallowedByAzure", "message": message});
        Answer::text(401, json!({"error": error}).to_string())
    };
    let challenge = |claims| {
        let header = format!(r#"Bearer realm="", error="insufficient_claims", claims="{claims}""#);
        refusal("Sign in with MFA.").header("www-authenticate", &header)
    };
    for (answer, claims) in [
        (challenge("eyJ4Ijp7fX0="), Some("eyJ4Ijp7fX0=")),
        (challenge("$(not base64)"), Some(usual.as_str())),
        (refusal("Sign in with MFA."), Some(usual.as_str())),
        (refusal("This region is not allowed."), None),
    ] {
        let server = Server::answering([answer]).await;
        server.on_sign_in(|_, _| {
            Answer::ok(json!({"access_token": jwt(json!({"tid": TENANT})), "expires_in": 3600}))
        });
        let error = server.client().get(&fleet(), &patient()).await.unwrap_err();
        let expected = claims.map(|claims| {
            let scope = format!("https://{}/.default", server.host);
            format!("  az login --tenant {TENANT} --scope {scope:?} --claims-challenge {claims:?}")
        });
        assert_eq!(error.advice().and_then(|it| it.lines().last()), expected.as_deref());
    }
}

#[tokio::test]
async fn a_certificate_in_any_form_signs_an_assertion() {
    let key = rcgen::KeyPair::generate_for(&rcgen::PKCS_RSA_SHA256).unwrap();
    let own = rcgen::CertificateParams::default().self_signed(&key).unwrap();
    let other = rcgen::generate_simple_self_signed([]).unwrap();
    let pem = [other.cert.pem(), key.serialize_pem(), own.pem()].concat();
    let chain = [Certificate::from_der(own.der()).unwrap()];
    let entry = PrivateKeyChain::new(key.serialize_der(), [1], chain);
    let mut store = KeyStore::new();
    store.add_entry("client", KeyStoreEntry::PrivateKeyChain(entry));
    let archive = store.writer(" pass").encryption_iterations(1).mac_iterations(1).write().unwrap();

    let server = Server::answering([]).await;
    let password = ("client_certificate_password", " pass\n");
    for (setting, value) in [
        ("client_certificate", pem.clone()),
        ("client_certificate", STANDARD.encode(&archive).replace('A', "A\n")),
        ("client_certificate_path", server.file("client.pem", &pem)),
        ("client_certificate_path", server.file("client.pfx", &archive)),
    ] {
        let given = [(setting, value.as_str()), password, ("client_secret", "comes second")];
        token_of(&server.client_with(&given)).await.unwrap();
        let request = server.sign_ins().pop().unwrap();
        let assertion = request.parameter("client_assertion").unwrap();
        let parts: Vec<_> =
            assertion.split('.').flat_map(|it| URL_SAFE_NO_PAD.decode(it)).collect();
        let part = |index: usize| serde_json::from_slice::<Value>(&parts[index]).unwrap();
        assert_eq!(part(0)["x5c"], json!([STANDARD.encode(own.der())]));
        assert_eq!(part(1)["aud"], request.url.as_str());
        UnparsedPublicKey::new(&RSA_PKCS1_2048_8192_SHA256, key.public_key_raw())
            .verify(assertion.rsplit_once('.').unwrap().0.as_bytes(), &parts[2])
            .unwrap();
    }

    for (value, words) in [
        (STANDARD.encode(&archive), "client_certificate_password is wrong"),
        (own.pem(), "no private key"),
        (key.serialize_pem(), "no certificate"),
        (other.cert.pem() + &other.signing_key.serialize_pem(), "not an RSA key"),
    ] {
        let error = token_of(&server.client_with(&[("client_certificate", &value)])).await;
        assert!(error.as_ref().unwrap_err().to_string().contains(words), "{error:?}");
    }
}

#[tokio::test]
async fn settings_that_cannot_sign_in_say_why() {
    let server = Server::answering([]).await;
    let (file, empty) = (server.file("secret", "one"), server.file("empty", "\n"));
    for (given, words) in [
        (&[][..], "no way to sign in is set up"),
        (&[("client_secret", "one"), ("tenant_id", "")], "a client secret also needs tenant_id"),
        (&[("client_secret", "two"), ("client_secret_file_path", &file)], "different values"),
        (&[("client_secret_file_path", &empty)], "the file is empty"),
        (&[("use_oidc", "true")], "OIDC needs oidc_token"),
        (&[("ca_certificate_path", &file)], "holds no PEM certificate"),
    ] {
        let error = token_of(&server.client_with(given)).await.unwrap_err();
        assert!(error.to_string().contains(words), "{error}");
    }
    let error = server.client().subscription_id(&patient()).await.unwrap_err();
    assert!(error.to_string().contains("ARM_SUBSCRIPTION_ID"), "{error}");
    assert!(server.sign_ins().is_empty());
}
