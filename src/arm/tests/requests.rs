use std::sync::atomic::Ordering;
use std::time::Duration;

use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::server::{Answer, CLIENT_SECRET, Server};
use super::{fleet, member, patient};
use crate::arm::retry::{Retry, Timing};
use crate::arm::{ApiError, ConnectionFault, Deadline, Error, Poll, Write};

fn found() -> Answer {
    Answer::ok(json!({"name": "prod"}))
}

fn create() -> Write {
    Write::put(&fleet(), json!({"location": "westeurope"})).if_absent()
}

#[tokio::test]
async fn calls_share_one_connection_and_one_token() {
    let server = Server::answering([found()]).await;
    let client = server.client();
    assert_eq!(server.connections.load(Ordering::Relaxed), 0);
    assert_eq!(client.get(&fleet(), &patient()).await.unwrap()["name"], "prod");
    client.with_api_version("2025-01-01").get(&fleet(), &patient()).await.unwrap();

    let requests = server.requests();
    let versions: Vec<_> = requests.iter().flat_map(|it| it.parameter("api-version")).collect();
    assert_eq!(versions, ["2026-06-01", "2025-01-01"]);
    assert_eq!(requests[1].url.path(), fleet().to_string());
    assert_eq!(requests[1].headers["authorization"], "Bearer access-token-0");
    assert_eq!(server.connections.load(Ordering::Relaxed), 1);
}

#[tokio::test]
async fn only_arm_can_say_that_an_object_is_gone() {
    for (answer, is_gone) in [
        (Answer::error(404, "ResourceNotFound"), true),
        (Answer::error(404, "ParentResourceNotFound"), true),
        (Answer::text(404, r#"{"code":"NotFound","details":null}"#), true),
        (Answer::error(404, "SubscriptionNotFound"), false),
        (Answer::error(404, "InvalidResourceType"), false),
        (Answer::error(403, "ResourceNotFound"), false),
        (Answer::text(404, "<html>Not found</html>"), false),
        (Answer::text(404, r#"{"error":"not_found"}"#), false),
        (Answer::text(404, ""), false),
        (Answer::text(200, "<html>Sign in</html>"), false),
    ] {
        let client = Server::answering([answer]).await.client();
        let read = client.get_opt(&fleet(), &patient()).await;
        assert_eq!(read.as_ref().ok(), is_gone.then_some(&None), "{read:?}");
        assert_eq!(client.write(Write::delete(&fleet()), &patient()).await.is_ok(), is_gone);
    }
}

#[tokio::test]
async fn a_gateways_own_json_is_no_object() {
    let client = Server::answering([Answer::ok(json!({"status": "blocked"}))]).await.client();
    let error = client.get_opt(&fleet(), &patient()).await.unwrap_err();
    assert!(error.to_string().contains("no Azure object"), "{error}");
}

#[tokio::test]
async fn passing_faults_are_retried() {
    let server = Server::answering([
        Answer::error(408, "RequestTimeout"),
        Answer::text(502, "<html>Bad gateway</html>"),
        Answer::error(404, "ResourceNotFound").cut(),
        Answer::text(200, r#"{"name": "pr"#),
        found(),
    ])
    .await;
    assert!(server.client().get_opt(&fleet(), &patient()).await.unwrap().is_some());
    assert_eq!(server.requests().len(), 5);
}

#[tokio::test]
async fn one_retry_after_holds_back_other_calls() {
    let throttled = Answer::error(429, "TooManyRequests").header("retry-after", "1");
    let server = Server::answering([throttled, found()]).await;
    let (client, deadline) = (server.client(), patient());
    let other = async {
        while !client.shared.pacer.reads_are_scarce(super::SUBSCRIPTION) {
            tokio::task::yield_now().await;
        }
        client.get(&member(1), &deadline).await
    };
    let id = fleet();
    tokio::try_join!(client.get(&id, &deadline), other).unwrap();
    let requests = server.requests();
    assert_eq!(requests.len(), 3);
    assert!(requests[1].at - requests[0].at >= Duration::from_secs(1));
}

#[test]
fn a_429_that_names_its_wait_is_not_backed_off_from() {
    let second = Duration::from_secs(1);
    let deadline = patient();
    let last_of_twelve = |status, retry_after| {
        let refusal = ApiError { status: Some(status), retry_after, ..ApiError::default() };
        let error = Error::Api(Box::new(refusal));
        let mut retry = Retry::new(Timing::default(), &deadline);
        (0..12).map(|_| retry.next_pause(&error)).last().unwrap()
    };
    assert!((second..=second * 5 / 4).contains(&last_of_twelve(429, Some(second))));
    assert!(last_of_twelve(429, None) >= 15 * second);
    assert!(last_of_twelve(500, Some(second)) >= 15 * second);
}

#[tokio::test]
async fn a_timeout_tells_what_was_being_retried() {
    let server = Server::answering([found(), Answer::error(503, "ServerBusy")]).await;
    let client = server.client();
    client.get(&fleet(), &patient()).await.unwrap();
    let deadline = patient().limited_to(Duration::from_secs(2));
    let error = client.get(&fleet(), &deadline).await.unwrap_err();
    assert!(error.is_timeout());
    assert!(error.to_string().starts_with("timed out after 2s; the last error was: ServerBusy"));
}

#[tokio::test]
async fn a_write_waits_for_a_busy_object_but_not_for_ever_on_other_conflicts() {
    let busy = [
        (400, "ResourceNotFinalState"),
        (400, "ManagedClusterNotInExpectedState"),
        (409, "Conflict"),
    ];
    let answers = busy.iter().cycle().take(12).map(|(status, code)| Answer::error(*status, code));
    let server = Server::answering(answers.chain([found()]).collect::<Vec<_>>()).await;
    let client = server.client();
    let refused = client.write(create().fail_if_busy(), &patient()).await.unwrap_err();
    assert!(refused.error.is_busy());
    client.write(create(), &patient()).await.unwrap();

    for (status, code, is_retried) in [
        (409, "ClusterAlreadyJoinedAnotherFleet", false),
        (409, "MissingSubscriptionRegistration", false),
        (400, "DependentResourceNotFound", true),
        (409, "SomethingNew", true),
    ] {
        let server = Server::answering([Answer::error(status, code)]).await;
        let failure = server.client().write(create(), &patient()).await.unwrap_err();
        assert_eq!((failure.error.code(), failure.may_have_applied), (Some(code), false));
        assert_eq!(server.requests().len() > 1, is_retried, "{code}");
    }
}

#[tokio::test]
async fn a_refusal_after_a_lost_reply_may_be_our_own_doing() {
    for (first, may_have_applied) in [
        (found().cut(), true),
        (Answer::error(500, "InternalError"), true),
        (Answer::text(201, "<html>"), true),
        (Answer::error(409, "Conflict"), false),
        (Answer::error(401, "ExpiredAuthenticationToken"), false),
    ] {
        let server = Server::answering([first, Answer::error(412, "PreconditionFailed")]).await;
        let failure = server.client().write(create(), &patient()).await.unwrap_err();
        assert!(failure.error.is_precondition_failed());
        assert_eq!(failure.may_have_applied, may_have_applied);
        assert_eq!(server.requests()[1].headers["if-none-match"], "*");
    }
}

#[tokio::test]
async fn an_interrupted_write_waits_a_little_for_its_reply() {
    for reply_comes in [true, false] {
        let (cancel, gate) = (CancellationToken::new(), CancellationToken::new());
        let deadline = Deadline::new(Duration::MAX, cancel.clone());
        let opener = gate.clone();
        let server = Server::start(move |_, _| {
            cancel.cancel();
            if reply_comes {
                opener.cancel();
            }
            found().behind(&gate)
        })
        .await;
        if !reply_comes {
            server.timing.lock().grace = Duration::from_millis(10);
        }
        let client = server.client();
        let outcome = client.write(create(), &deadline).await;
        let failure = outcome.err().map(|it| (it.error.is_cancelled(), it.may_have_applied));
        assert_eq!(failure, (!reply_comes).then_some((true, true)));

        assert!(!client.write(create(), &deadline).await.unwrap_err().may_have_applied);
        assert_eq!(server.requests().len(), 1);
    }
}

#[tokio::test]
async fn an_error_gives_everything_that_azure_said() {
    let body = json!({"error": {"code": "BadRequest", "message": "Cannot join.", "details": [
        {"code": "ClusterAlreadyJoinedAnotherFleet", "message": "It is taken.", "target": "aks-1"}
    ]}});
    let answer = Answer::text(400, body.to_string()).header("x-ms-request-id", "r-1");
    let client = Server::answering([answer]).await.client();
    let error = client.write(create(), &patient()).await.unwrap_err().error;
    assert_eq!(
        error.to_string(),
        "BadRequest: Cannot join.\n\
         - ClusterAlreadyJoinedAnotherFleet: It is taken. (target: aks-1)\n\
         (HTTP 400, request id r-1)"
    );
    assert!(error.advice().unwrap().contains("one fleet at a time"));
}

#[tokio::test]
async fn secrets_that_a_server_repeats_are_redacted() {
    let server = Server::start(|request, count| {
        let token = &request.headers["authorization"];
        let text =
            format!("{token} {CLIENT_SECRET} very%7Esecret+value /op?api-version=1&s=signed");
        match count {
            0 => Answer::text(400, json!({"code": "Bad", "message": text}).to_string()),
            1 => Answer::text(403, format!("<html>{text}</html>")),
            _ => Answer::ok(
                json!({"id": "a", "tags": {"error": "?s=1"}, "lastOperationError": {"message": text}}),
            ),
        }
    })
    .await;
    let client = server.client();
    let clean = "Bearer [redacted] [redacted] [redacted] /op?api-version=1&s=[redacted]";
    for _ in 0..2 {
        let error = client.get(&fleet(), &patient()).await.unwrap_err();
        assert!(
            error.to_string().contains(clean) && format!("{error:?}").contains(clean),
            "{error}"
        );
    }
    let object = client.get(&fleet(), &patient()).await.unwrap();
    assert_eq!(
        object,
        json!({"id": "a", "tags": {"error": "?s=1"}, "lastOperationError": {"message": clean}})
    );
}

#[tokio::test]
async fn a_redirect_is_not_followed() {
    let other = Server::answering([found()]).await;
    let redirect = Answer::text(307, "").header("location", &format!("https://{}/", other.host));
    let error = Server::answering([redirect]).await.client().get(&fleet(), &patient()).await;
    assert!(error.unwrap_err().to_string().contains("redirects are not followed"));
    assert_eq!(other.connections.load(Ordering::Relaxed), 0);
}

#[tokio::test]
async fn an_unknown_certificate_fails_at_once_with_advice() {
    let (server, other) = (Server::answering([found()]).await, Server::answering([found()]).await);
    let client = server.client_with(&[("metadata_host", &other.host)]);
    let error = client.get(&fleet(), &patient()).await.unwrap_err();
    assert!(
        matches!(error, Error::Connection { fault: ConnectionFault::Untrusted, .. }),
        "{error}"
    );
    assert!(error.advice().unwrap().contains("ca_certificate_path"));
    assert_eq!(other.connections.load(Ordering::Relaxed), 1);
}

#[tokio::test]
async fn a_host_that_never_answered_is_given_up_on() {
    // Bound but not listening, so the port is ours and refuses every connection.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let host = socket.local_addr().unwrap().to_string();
    let client = Server::answering([found()]).await.client_with(&[("metadata_host", &host)]);
    let error = client.get(&fleet(), &patient()).await.unwrap_err();
    assert!(
        matches!(error, Error::Connection { fault: ConnectionFault::NeverReached, .. }),
        "{error}"
    );
}

#[test]
fn polls_notice_short_work_soon_and_cost_little_in_a_day() {
    let first = Poll::pause_after(Duration::ZERO);
    let polls = std::iter::successors(Some(first), |at| Some(*at + Poll::pause_after(*at)));
    let day: Vec<_> = polls.take_while(|at| at.as_secs() < 24 * 60 * 60).collect();
    assert!(day.iter().find(|at| at.as_secs() >= 1).unwrap().as_millis() <= 1200);
    assert!(day.len() <= 3000, "{}", day.len());
}
