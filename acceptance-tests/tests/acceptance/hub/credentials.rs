//! `aksfleet_hub_credentials`, and the errors of all that signs in to a hub.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use acceptance_tests::*;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::{make_hub_unreachable, on_hub};

const CREDENTIALS: &str = r#"
ephemeral "aksfleet_hub_credentials" "hub" {
  kubernetes_fleet_manager_id = local.fleet_id
}
"#;

/// A provisioner may use ephemeral values, and so can show them to the test.
const WITNESS: &str = r#"
resource "terraform_data" "witness" {
  provisioner "local-exec" {
    command     = "printenv SEEN > ../seen.json"
    environment = { SEEN = jsonencode(ephemeral.aksfleet_hub_credentials.hub) }
  }
}
"#;

const OTHER_USERS: &str = r#"
data "aksfleet_hub_members" "all" {
  kubernetes_fleet_manager_id = local.fleet_id
}
import {
  to = aksfleet_member_taint.a
  id = "${local.fleet_id}/members/a/taints/gpu"
}
resource "aksfleet_member_taint" "a" {
  member_id = "${local.fleet_id}/members/a"
  key       = "gpu"
}
"#;

fn seen(tf: &Workspace) -> Value {
    serde_json::from_str(&tf.read_file("../seen.json")).unwrap()
}

/// Every file in a saved plan, which is a zip archive.
fn unpacked(tf: &Workspace, plan_file: &str) -> Option<String> {
    let mut unzip = tf.program(python()?);
    run(unzip.args(["-m", "zipfile", "--extract", plan_file, "../plan"])).assert_success();
    let read = |name| fs::read(tf.path(&format!("../plan/{name}"))).unwrap();
    Some(String::from_utf8_lossy(&["tfplan", "tfstate", "tfstate-prev"].map(read).concat()).into())
}

#[test]
fn gives_what_signs_in_and_keeps_none_of_it() {
    let Some((hub, emulator, tf)) = on_hub() else { return };
    for program in ["kubelogin", "az"] {
        let name = format!("../bin/{program}");
        tf.file(&name, &format!("#!/bin/sh\ntouch {:?}\n", tf.path("ran")));
        fs::set_permissions(tf.path(&name), fs::Permissions::from_mode(0o755)).unwrap();
    }
    tf.env("PATH", format!("{}:/usr/bin:/bin", tf.path("../bin").display()));
    tf.env("TF_LOG_PROVIDER", "trace").env("TF_LOG_PATH", tf.path("log"));
    tf.config(CREDENTIALS).append(WITNESS);
    let planned = tf.try_plan(&["-out", "saved"]).assert_success();
    let applied = tf.apply_with(&["saved"]);

    let (seen, ca) = (seen(&tf), fs::read_to_string(hub.ca_file()).unwrap());
    assert_eq!(seen["host"], hub.url());
    assert_eq!(seen["cluster_ca_certificate"], ca);
    assert_eq!(seen["token"], Hub::ADMIN_TOKEN);
    let config: Value = serde_json::from_str(seen["kube_config"].as_str().unwrap()).unwrap();
    let ca_data = BASE64_STANDARD.encode(&ca);
    let cluster = json!({ "server": hub.url(), "certificate-authority-data": ca_data });
    assert_eq!(config["clusters"][0]["cluster"], cluster);
    assert_eq!(config["users"][0]["user"], json!({ "token": Hub::ADMIN_TOKEN }));
    let scope = "6dae42f8-4368-4678-94ff-3960e28e3630/.default";
    assert!(emulator.requests().iter().any(|it| it.kind == "token" && it.body["scope"] == scope));
    assert!(!tf.path("ran").exists());

    let Some(plan) = unpacked(&tf, "saved") else { return };
    assert!(plan.contains("terraform_data.witness"));
    for kept in [plan, tf.state().to_string(), planned.stdout, applied.stdout] {
        for value in [Hub::ADMIN_TOKEN, hub.url(), "CERTIFICATE", &ca_data] {
            assert!(!kept.contains(value), "{value} is in\n{kept}");
        }
    }
    assert!(!tf.read_file("log").contains(Hub::ADMIN_TOKEN));
}

#[test]
fn the_kubernetes_provider_takes_the_kubeconfig() {
    let Some((hub, _emulator, tf)) = on_hub() else { return };
    let Some(tf) = tf.with_kubernetes() else { return };
    tf.config(CREDENTIALS).append(WITNESS).apply();
    tf.file("kubeconfig", seen(&tf)["kube_config"].as_str().unwrap()).config(
        r#"provider "kubernetes" { config_path = "kubeconfig" }
           data "kubernetes_server_version" "hub" {}"#,
    );
    tf.apply();
    let version = tf.attributes("data.kubernetes_server_version.hub");
    assert_eq!(version["git_version"], hub.get("/version")["gitVersion"]);
}

#[test]
fn a_missing_role_is_told_from_a_refused_token() {
    let Some((hub, emulator, tf)) = on_hub() else { return };
    tf.config(CREDENTIALS).append(WITNESS).append(OTHER_USERS);
    for (token, status, advice) in [
        ("a-token-from-elsewhere", "401", "the fleet's own tenant"),
        (Hub::NO_ROLE_TOKEN, "403", "Azure Kubernetes Fleet Manager RBAC Cluster Admin"),
    ] {
        emulator.scenario(&hub.scenario(token));
        let output = tf.plan_fails();
        for error in output.assert_error_count(3).assert_lacks(token).errors() {
            error.and(status).and(advice);
        }
    }

    tf.config(CREDENTIALS).edit("fleet_id", "fleet_id\nskip_access_check = true");
    tf.append(WITNESS).apply();
    assert_eq!(seen(&tf)["token"], Hub::NO_ROLE_TOKEN);
}

#[test]
fn trusts_the_hubs_own_authority_and_ca_certificate_path() {
    let Some((hub, emulator, tf)) = on_hub() else { return };
    let other_ca = &emulator.variables()["AKSFLEET_CA_CERTIFICATE_PATH"];
    emulator.scenario(&format!("hub.ca_file = {other_ca:?}"));
    let output = tf.config(CREDENTIALS).append(WITNESS).plan_fails();
    output.assert_error("does not vouch for").and("ca_certificate_path");

    let roots = [other_ca.into(), hub.ca_file()].map(|path| fs::read_to_string(path).unwrap());
    tf.file("roots.pem", &roots.concat()).env("AKSFLEET_CA_CERTIFICATE_PATH", "roots.pem").apply();
    assert_eq!(seen(&tf)["cluster_ca_certificate"], roots[0]);
}

#[test]
fn a_hub_that_is_absent_or_out_of_reach_says_what_to_do() {
    let _shared = Hub::keep_running();
    let Some((emulator, tf)) = on_emulator("") else { return };
    tf.config(CREDENTIALS).append(WITNESS).append(OTHER_USERS);
    let both_say = |text: &str| {
        let output = tf.plan_fails();
        output.assert_error("Cannot sign in to the hub of fleet \"fleet1\"").and(text);
        output.assert_error("Cannot read the hub of fleet \"fleet1\"").and(text);
        output
    };
    both_say(&format!("Azure has no {}", emulator.fleet_id()));
    emulator.create_fleet();
    both_say("has no hub. Add a hub_profile block");

    emulator.create_hub_fleet();
    make_hub_unreachable(&emulator);
    let advice = "A private hub answers only inside its own network";
    both_say(advice).assert_error("Cannot read the taint \"gpu\" of member \"a\"").and(advice);

    let fault = json!({ "effect": "error", "code": "AuthorizationFailed", "method": "POST" });
    emulator.fault(fault);
    both_say("AuthorizationFailed");
}
