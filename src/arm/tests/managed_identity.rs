use std::sync::Arc;
use std::time::Duration;

use serde_json::json;

use super::patient;
use super::server::{Answer, Server};
use crate::arm::{Client, Error};

fn granted() -> Answer {
    Answer::ok(json!({"access_token": "from-the-host", "expires_in": "3600"}))
}

fn endpoint(server: &Server) -> String {
    format!("https://{}/identity", server.host)
}

fn on_a_machine(server: &Server) -> Client {
    server.client_with(&[("use_msi", "true"), ("msi_endpoint", &endpoint(server))])
}

async fn token_of(client: &Client) -> Result<String, Error> {
    Ok(client.token("hub/.default", &patient()).await?.expose().to_owned())
}

/// An Arc agent that challenges with `file`, and a client that finds it as on such a server.
async fn on_arc(file: &'static str, client_id: &str) -> (Arc<Server>, Client) {
    let folder = tempfile::tempdir().unwrap();
    let keys = folder.path().join("tokens");
    std::fs::create_dir(&keys).unwrap();
    for name in ["a.key", "a.txt", "../outside.key"] {
        std::fs::write(keys.join(name), "the-arc-key").unwrap();
    }
    std::fs::write(keys.join("large.key"), "x".repeat(4097)).unwrap();
    let server = Server::start(move |request, _| match request.headers.get("authorization") {
        Some(_) => granted(),
        None => {
            let realm = folder.path().join("tokens").join(file);
            let challenge = format!("Basic realm={}", realm.display());
            Answer::text(401, "").header("www-authenticate", &challenge)
        }
    })
    .await;
    let endpoint = endpoint(&server);
    let mut settings = server.settings(&[
        ("use_msi", "true"),
        ("client_id", client_id),
        // Named as well, so that no mistake can send this test to the default endpoint.
        ("msi_endpoint", &endpoint),
        ("IDENTITY_ENDPOINT", &endpoint),
        ("IMDS_ENDPOINT", &format!("https://{}", server.host)),
    ]);
    settings.arc_key_folder = keys;
    (server, Client::new(settings))
}

#[tokio::test]
async fn the_endpoint_is_asked_once_for_the_resource() {
    let server = Server::answering([granted()]).await;
    let client = on_a_machine(&server);
    for _ in 0..2 {
        assert_eq!(token_of(&client).await.unwrap(), "from-the-host");
    }
    let [asked] = &server.requests()[..] else { panic!("the token was not kept") };
    assert_eq!(asked.url.query(), Some("api-version=2018-02-01&client_id=client&resource=hub"));
    assert_eq!(asked.headers["metadata"], "true");
}

#[tokio::test]
async fn an_endpoint_that_is_being_updated_is_asked_again() {
    let refusals = [Answer::text(410, "Gone"), Answer::error(404, "NotFound")];
    let server = Server::answering([&refusals[..], &refusals, &[granted()]].concat()).await;
    server.timing.lock().visibility = Duration::MAX;
    server.timing.lock().host_update = Duration::MAX;
    assert_eq!(token_of(&on_a_machine(&server)).await.unwrap(), "from-the-host");
    assert_eq!(server.requests().len(), 5);
}

#[tokio::test]
async fn a_lasting_refusal_ends_the_wait_and_is_no_missing_object() {
    for (status, is_retried) in [(400, false), (404, true), (410, true)] {
        let server = Server::answering([Answer::error(status, "No")]).await;
        let error = on_a_machine(&server).get_opt(&super::fleet(), &patient()).await.unwrap_err();
        assert!(matches!(error, Error::SignIn { .. }), "{error}");
        assert!(error.advice().unwrap().contains("client_id"));
        assert_eq!(server.requests().len() > 1, is_retried, "{status}");
    }
}

#[tokio::test]
async fn an_arc_agents_challenge_is_answered_with_its_key() {
    let (server, client) = on_arc("a.key", "").await;
    assert_eq!(token_of(&client).await.unwrap(), "from-the-host");
    let [_, answer] = &server.requests()[..] else { panic!("expected two requests") };
    assert_eq!(answer.headers["authorization"], "Basic the-arc-key");
    assert_eq!(answer.url.query(), Some("api-version=2020-06-01&resource=hub"));

    let (_server, client) = on_arc("a.key", "another-identity").await;
    let error = token_of(&client).await.unwrap_err();
    assert!(error.to_string().contains("did not confirm"), "{error}");
}

#[tokio::test]
async fn a_challenge_gets_no_file_but_a_key_of_the_agents() {
    for (file, words) in [
        ("a.txt", "names no .key file"),
        ("../outside.key", "names no .key file"),
        ("large.key", "too large"),
        ("absent.key", "himds"),
    ] {
        let (server, client) = on_arc(file, "").await;
        let error = token_of(&client).await.unwrap_err();
        assert!(error.to_string().contains(words), "{error}");
        assert_eq!(server.requests().len(), 1);
    }
}
