use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};

use super::server::{Answer, Server};
use super::{fleet, patient};
use crate::arm::{Error, Write};

const STATUS: &str = "azure-asyncoperation";
const LINK: &str = "/operations/1?api-version=2016-03-30&t=1&s=sig%2Bned";

/// A server that accepts a write with one header, and then gives `polls` in turn.
async fn accepting(status: u16, header: &'static str, polls: Vec<Answer>) -> Arc<Server> {
    Server::start(move |request, count| match request.method.as_str() {
        "GET" => polls[(count - 1).min(polls.len() - 1)].clone(),
        _ => Answer::text(status, "").header(header, &request.link(LINK)),
    })
    .await
}

async fn carry_out(server: &Server, write: Write) -> Result<(), Error> {
    let client = server.client();
    let accepted = client.write(write, &patient()).await?;
    assert!(!format!("{accepted:?}").contains("sig%2Bned"));
    client.finish(&accepted.operation.unwrap(), &patient()).await
}

fn put() -> Write {
    Write::put(&fleet(), json!({}))
}

fn object(state: &str) -> Answer {
    let status = json!({"lastOperationError": {"code": "NoQuota"}});
    Answer::ok(json!({"properties": {"provisioningState": state, "status": status}}))
}

#[tokio::test]
async fn the_header_starts_an_operation_and_its_status_alone_ends_it() {
    let early_error = json!({"status": "InProgress", "error": {"code": "NotLatestOperation"}});
    let polls = vec![Answer::ok(early_error), Answer::ok(json!({"status": "Succeeded"}))];
    let server = accepting(200, STATUS, polls).await;
    carry_out(&server, put()).await.unwrap();
    let requests = server.requests();
    assert_eq!(requests.len(), 3);
    assert!(requests[2].url.as_str().ends_with(LINK));
}

#[tokio::test]
async fn a_failed_operation_gives_its_error() {
    let failed =
        json!({"status": "Failed", "error": {"code": "NotFound", "message": "No subnet."}});
    for (header, poll, expected) in [
        (STATUS, Answer::ok(failed), "NotFound: No subnet."),
        (STATUS, Answer::ok(json!({"status": "Canceled"})), "Canceled: Azure gave no reason"),
        ("location", Answer::error(409, "Stuck"), "Stuck: No."),
    ] {
        let server = accepting(202, header, vec![poll]).await;
        let error = carry_out(&server, Write::delete(&fleet())).await.unwrap_err();
        assert_eq!(error.to_string(), format!("the operation failed: {expected}"));
        assert!(!error.is_not_found());
    }
}

#[tokio::test]
async fn location_is_polled_as_slowly_as_it_asks() {
    let polls = vec![
        Answer::text(202, "").header("retry-after", "1"),
        Answer::text(204, "").header("location", LINK),
    ];
    let server = accepting(202, "location", polls).await;
    carry_out(&server, Write::delete(&fleet())).await.unwrap();
    let requests = server.requests();
    assert_eq!(requests.len(), 3);
    assert!(requests[2].at - requests[1].at >= Duration::from_secs(1));
}

#[tokio::test]
async fn an_action_with_no_body_says_so() {
    let server = accepting(202, "location", vec![Answer::ok(json!({"id": "run"}))]).await;
    carry_out(&server, Write::action(&fleet(), "generate", None)).await.unwrap();
    let post = &server.requests()[0];
    assert!(post.url.path().ends_with("/prod/generate") && post.headers["content-length"] == "0");
}

#[tokio::test]
async fn the_object_is_watched_when_its_operation_cannot_be_read() {
    let (gone, forbidden) = (Answer::error(404, "NotFound"), Answer::error(403, "Forbidden"));
    for (write, polls, code) in [
        (put(), vec![forbidden.clone(), object("Creating"), object("Succeeded")], None),
        (put(), vec![gone.clone(), object("Failed")], Some("NoQuota")),
        (Write::delete(&fleet()), vec![gone.clone(), object("Succeeded"), gone.clone()], None),
    ] {
        let count = polls.len();
        let server = accepting(202, STATUS, polls).await;
        let error = carry_out(&server, write).await.err();
        assert_eq!(error.as_ref().and_then(Error::code), code, "{error:?}");
        assert_eq!(server.requests().len(), 1 + count);
    }
}

#[tokio::test]
async fn a_5xx_from_location_is_checked_against_the_object() {
    let polls = vec![Answer::error(500, "InternalServerError"), object("Failed")];
    let server = accepting(202, "location", polls).await;
    let error = carry_out(&server, Write::delete(&fleet())).await.unwrap_err();
    assert_eq!(error.code(), Some("NoQuota"));
}

#[tokio::test]
async fn an_operation_on_another_host_is_not_followed() {
    let other = Server::answering([object("Succeeded")]).await;
    let link = format!("https://{}{LINK}", other.host);
    let server = Server::answering([Answer::text(201, "").header(STATUS, &link)]).await;
    assert!(matches!(carry_out(&server, put()).await, Err(Error::ForeignLink { .. })));
    assert!(other.requests().is_empty());
}

#[tokio::test]
async fn scarce_reads_are_not_spent_before_the_usual_time() {
    let ended = json!({
        "status": "Succeeded",
        "startTime": "2026-01-01T00:00:00.123456789Z",
        "endTime": "2026-01-01T00:00:01.2Z",
    });
    let poll = Answer::ok(ended).header("x-ms-ratelimit-remaining-subscription-reads", "20");
    let server = accepting(201, STATUS, vec![poll]).await;
    let client = server.client();
    for _ in 0..2 {
        let accepted = client.write(put(), &patient()).await.unwrap();
        client.finish(&accepted.operation.unwrap(), &patient()).await.unwrap();
    }
    let requests = server.requests();
    assert!(requests[3].at - requests[2].at >= Duration::from_secs(1));
}

#[tokio::test]
async fn waiting_ends_when_the_condition_holds() {
    let server = Server::answering([Answer::error(404, "NotFound"), object("Creating")]).await;
    let (client, id, deadline) = (server.client(), fleet(), patient());
    // Spawned, to show that the future can move between threads.
    let exists = |object: Option<&Value>| object.is_some();
    let wait = tokio::spawn(async move { client.wait_until(&id, &deadline, exists).await });
    assert_eq!(
        wait.await.unwrap().unwrap().unwrap()["properties"]["provisioningState"],
        "Creating"
    );
}
