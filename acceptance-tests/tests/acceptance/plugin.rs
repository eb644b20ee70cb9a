//! The provider as a process: by hand, its mutual TLS, its logs and large messages.

use std::io::{Read, Write};
use std::os::unix::net::UnixStream;
use std::process::Command;
use std::sync::Arc;

use acceptance_tests::*;
use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD;
use rcgen::{CertifiedKey, KeyPair};
use rustls::crypto::aws_lc_rs;
use rustls::{ClientConfig, ClientConnection, RootCertStore, StreamOwned};

const COOKIE: &str = "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2";

fn provider() -> Command {
    let mut command = Command::new(bin_dir().join(PROVIDER));
    command.env_clear();
    command
}

/// Whether the server that printed `handshake` starts HTTP/2 with a client that shows `identity`.
fn is_answered(handshake: &str, identity: Option<&CertifiedKey<KeyPair>>) -> bool {
    let parts: Vec<_> = handshake.trim().split('|').collect();
    let ["1", "6", "unix", socket, "grpc", certificate] = parts[..] else { panic!("{handshake}") };
    let mut roots = RootCertStore::empty();
    roots.add(BASE64_STANDARD_NO_PAD.decode(certificate).unwrap().into()).unwrap();
    let builder = ClientConfig::builder_with_provider(Arc::new(aws_lc_rs::default_provider()));
    let builder = builder.with_safe_default_protocol_versions().unwrap();
    let builder = builder.with_root_certificates(roots);
    let config = match identity {
        Some(CertifiedKey { cert, signing_key }) => {
            let key = signing_key.serialize_der().try_into().unwrap();
            builder.with_client_auth_cert(vec![cert.der().clone()], key).unwrap()
        }
        None => builder.with_no_client_auth(),
    };
    let client = ClientConnection::new(Arc::new(config), "localhost".try_into().unwrap()).unwrap();
    let mut stream = StreamOwned::new(client, UnixStream::connect(socket).unwrap());
    let greeted = stream.write_all(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n");
    greeted.and_then(|()| stream.read_exact(&mut [0; 9])).is_ok()
}

#[test]
fn says_what_it_is_when_run_by_hand() {
    run(&mut provider()).assert_failure().assert_contains("It is a plugin");
    let version = run(provider().arg("--version")).assert_success();
    assert_eq!(version.stdout, format!("{PROVIDER} {}\n", env!("CARGO_PKG_VERSION")));
}

#[test]
fn answers_only_the_client_that_started_it() {
    let [ours, other] =
        [(); 2].map(|()| rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap());
    let sockets = tempfile::tempdir().unwrap();
    let mut command = provider();
    command.env("TF_PLUGIN_MAGIC_COOKIE", COOKIE).env("PLUGIN_UNIX_SOCKET_DIR", sockets.path());

    let mut server = Running::start(command.env("PLUGIN_CLIENT_CERT", ours.cert.pem()));
    server.wait_for_output("\n");
    assert!(!is_answered(&server.stdout(), None));
    assert!(!is_answered(&server.stdout(), Some(&other)));
    assert!(is_answered(&server.stdout(), Some(&ours)));
    server.signal("TERM").assert_success();
}

#[test]
fn the_cli_shows_why_it_cannot_run_without_tls() {
    let Some(tf) = offline() else { return };
    let output = tf.config(FLEET).env("TF_DISABLE_PLUGIN_TLS", "1").validate();
    output.assert_error("Unset TF_DISABLE_PLUGIN_TLS.");
}

#[test]
fn ends_when_its_cli_is_killed() {
    let Some((emulator, tf)) = on_emulator("") else { return };
    let sockets = tempfile::tempdir().unwrap();
    emulator.hold("operation", "*");
    let mut apply = tf.config(FLEET).env("PLUGIN_UNIX_SOCKET_DIR", sockets.path()).start_apply(&[]);
    emulator.wait_until_held(&mut apply);
    // The provider removes its socket as it ends.
    let is_listening = || sockets.path().read_dir().unwrap().next().is_some();
    assert!(is_listening());
    apply.kill_alone();
    wait_for("the provider to end", || !is_listening());
}

#[test]
fn a_runners_sigterm_loses_no_object() {
    let Some((emulator, tf)) = on_emulator("") else { return };
    emulator.hold("operation", "*");
    let mut apply = tf.config(FLEET).start_apply(&[]);
    emulator.wait_until_held(&mut apply);
    apply.signal("TERM");
    assert_eq!(tf.id("aksfleet_fleet.test"), emulator.fleet_id());
    emulator.release();
    tf.converge();
    assert_eq!(emulator.requests_to("PUT", "").len(), 1);
}

#[test]
fn logs_appear_under_tf_log() {
    let Some((cloud, tf)) = on_any_cloud() else { return };
    let log = tf.config(FLEET).env("TF_LOG", "DEBUG").apply().stderr;
    let is_our_put = |line: &str| {
        ["[DEBUG] provider.terraform-provider-aksfleet", "PUT", &cloud.fleet_id()]
            .iter()
            .all(|part| line.contains(part))
    };
    assert!(log.lines().any(is_our_put), "{log}");
}

#[test]
fn a_message_may_be_over_four_megabytes() {
    let Some((cloud, tf)) = on_any_cloud() else { return };
    cloud.create_fleet();
    tf.file("large.txt", &"x".repeat(5 << 20)).config(
        r#"resource "aksfleet_member" "a" {
             name                  = "a"
             kubernetes_fleet_id   = local.fleet_id
             kubernetes_cluster_id = local.cluster_ids[0]
             reconcile_triggers    = { large = file("large.txt") }
           }"#,
    );
    tf.apply();
    let triggers = tf.attributes("aksfleet_member.a")["reconcile_triggers"].take();
    assert_eq!(triggers["large"].as_str().map(str::len), Some(5 << 20));
}
