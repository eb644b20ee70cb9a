//! What an error may repeat: no secret, and no more than the stated length.

use serde_json::{Value, json};

use super::server::{Answer, Server};
use super::{fleet, patient, resolve};
use crate::arm::{ApiError, Collection, SETTINGS};

const SECRETS: [&str; 3] = [
    "abc8Q~HIDDEN.0123456789-abcdefghijklmnop",
    "eyJHIDDEN.eyJHIDDEN.HIDDEN",
    "-----BEGIN PRIVATE KEY-----\nHIDDEN\n-----END PRIVATE KEY-----\n",
];

#[tokio::test]
async fn a_secret_given_as_a_path_is_not_shown() {
    let server = Server::answering([]).await;
    let paths = SETTINGS.iter().map(|it| it.name).filter(|name| name.ends_with("_path"));
    for setting in paths.chain(["AZURE_FEDERATED_TOKEN_FILE"]) {
        for secret in SECRETS {
            let given = [("use_aks_workload_identity", "true"), (setting, secret)];
            let error = server.client_with(&given).get(&fleet(), &patient()).await.unwrap_err();
            let text = error.to_string();
            assert!(text.contains(&format!("{setting} names no file")), "{text}");
            assert!(!text.contains("HIDDEN"), "{text}");
        }
    }
}

#[test]
fn a_refused_setting_is_not_shown() {
    let outcomes = SETTINGS.iter().flat_map(|it| SECRETS.map(|value| resolve(&[(it.name, value)])));
    let errors: Vec<_> = outcomes.filter_map(Result::err).map(|it| it.to_string()).collect();
    assert!(errors.iter().any(|it| it.starts_with("subscription_id")));
    assert!(errors.iter().all(|it| !it.contains("HIDDEN")), "{errors:#?}");
}

#[tokio::test]
async fn a_secret_given_as_the_client_id_is_not_repeated_after_entra() {
    let server = Server::answering([]).await;
    server.on_sign_in(|request, _| {
        let description = format!("No application '{}'.", request.parameter("client_id").unwrap());
        Answer::text(400, json!({"error": "no", "error_description": description}).to_string())
    });
    let client = server.client_with(&[("client_id", SECRETS[0]), ("client_secret", "the id")]);
    let error = client.get(&fleet(), &patient()).await.unwrap_err();
    assert!(error.to_string().contains("No application '[redacted]'."), "{error}");
}

#[tokio::test]
async fn no_reply_makes_an_error_longer_than_stated() {
    let long = "x".repeat(5000);
    let error = |details: Vec<Value>| json!({"code": long, "message": long, "target": long, "details": details});
    let nested = error(vec![error(vec![error(Vec::new()); 21]); 21]);
    fn count(error: &ApiError) -> usize {
        error.details.iter().map(|it| 1 + count(it)).sum()
    }
    assert_eq!(count(&ApiError::from_body(&nested).unwrap()), 20);

    let members = Collection::children(&fleet(), "members");
    for answer in [
        Answer::text(400, nested.to_string()).header("x-ms-request-id", &long),
        Answer::text(400, &long),
        Answer::ok(json!({"value": [], "nextLink": format!("{long}:a")})),
    ] {
        let client = Server::answering([answer]).await.client();
        let length =
            client.list(&members, &patient()).await.unwrap_err().to_string().chars().count();
        assert!(length < 4300, "{length}");
    }
}
