//! Each route of `docs/guides/install.md`, proved by applying the demo and the module
//! outside the checkout.
//!
//! Only the archives are optimised as a release is. The other two routes test how a build is
//! installed, so they share a quick one, in a target folder of its own.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use acceptance_tests::*;
use parking_lot::{Mutex, MutexGuard};
use tempfile::TempDir;

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The routes that share a quick build take turns.
static QUICK_BUILD: Mutex<()> = Mutex::new(());

fn target_dir() -> PathBuf {
    checkout().join(env::var_os("CARGO_TARGET_DIR").unwrap_or("target".into()))
}

/// Someone with an empty home folder.
struct User {
    home: TempDir,
    quick_build: Option<MutexGuard<'static, ()>>,
}

impl User {
    fn new() -> Self {
        Self { home: TempDir::new().unwrap(), quick_build: None }
    }

    fn in_a_hurry() -> Self {
        Self { quick_build: Some(QUICK_BUILD.lock()), ..Self::new() }
    }

    fn path(&self, relative: &str) -> PathBuf {
        self.home.path().join(relative)
    }

    /// Runs a script in the home folder, with none of our environment.
    #[track_caller]
    fn sh(&self, script: &str) -> Output {
        let mut command = Command::new("sh");
        command.args(["-euc", script]).current_dir(self.home.path()).env_clear();
        run(command.env("HOME", self.home.path()).env("PATH", search_path())).assert_success()
    }

    #[track_caller]
    fn build(&self, program: &str, args: &[&str]) -> Output {
        self.try_build(program, args).assert_success()
    }

    /// Runs make or cargo in the checkout, as this user but with our toolchain and target folder.
    fn try_build(&self, program: &str, args: &[&str]) -> Output {
        let mut command = outside_cargo(program);
        for (name, folder) in [("CARGO_HOME", ".cargo"), ("RUSTUP_HOME", ".rustup")] {
            let default = env::home_dir().unwrap().join(folder);
            command.env(name, env::var_os(name).unwrap_or(default.into()));
        }
        command.env("CARGO_TARGET_DIR", target_dir()).env("AWS_LC_SYS_NO_JITTER_ENTROPY", "1");
        if self.quick_build.is_some() {
            command.env("CARGO_TARGET_DIR", target_dir().join("quick"));
            for (setting, value) in [("OPT_LEVEL", "0"), ("LTO", "off"), ("CODEGEN_UNITS", "16")] {
                command.env(format!("CARGO_PROFILE_RELEASE_{setting}"), value);
            }
        }
        command.env("HOME", self.home.path()).env_remove("GNUPGHOME").args(args);
        Running::attached(&mut command).wait_without_deadline()
    }

    /// With each CLI, a plain `init` must find the provider, and the demo must run to its end.
    #[track_caller]
    fn applies_the_demo(&self, emulator: &Path) {
        for cli in ["terraform", "tofu"].into_iter().filter(|cli| tool(cli).is_some()) {
            let (demo, emulator) = (checkout().join("examples/demo"), emulator.display());
            let output = self.sh(&format!(
                "mkdir {cli}; cd {cli}; cp {demo:?}/*.tf {demo:?}/*.sh {demo:?}/*.toml .
                 TF_CLI_ARGS=-no-color '{emulator}' --scenario scenario.toml -- ./walkthrough.sh {cli}"
            ));
            output.assert_contains(&format!("Installed {SOURCE} v{VERSION}"));
            output.assert_contains("The demo is complete.");
        }
    }

    /// The module comes from the checkout's last commit, by its git URL.
    #[track_caller]
    fn applies_the_module(&self, emulator: &Path) {
        let Some(_) = tool("terraform") else { return };
        let module = checkout().join("modules/fleet");
        let config = format!(
            r#"module "fleet" {{
                 source              = "git::file://{}//modules/fleet?ref=HEAD"
                 name                = "prod"
                 resource_group_name = "rg-fleet"
                 location            = "westeurope"
                 cluster_tags        = {{ app = "shop" }}
                 kubernetes_version  = "1.33"
                 healthy_for         = "1s"
               }}
               output "report" {{ value = module.fleet.report }}"#,
            checkout().display()
        );
        fs::create_dir(self.path("stack")).unwrap();
        fs::write(self.path("stack/main.tf"), config).unwrap();
        let output = self.sh(&format!(
            "cd stack; export TF_CLI_ARGS=-no-color; terraform init
             {emulator:?} --scenario {module:?}/tests/scenario.toml --speed=6000 -- sh -ec '
               terraform apply -auto-approve; terraform plan -detailed-exitcode'"
        ));
        output.assert_contains("Completed").assert_contains("No changes.");
    }
}

/// Applies the demo with `provider` shut in a root folder that has no shared library. Like Alpine's,
/// that root has a hosts file and a bundle of certificates, and the provider must use both.
fn applies_the_demo_in_a_bare_root(provider: &Path, emulator: &Path) {
    let works = |line: &&str| {
        let probe = Command::new("sh").arg("-c").arg(format!("{line} / true")).output();
        probe.is_ok_and(|it| it.status.success())
    };
    let Some(chroot) = ["chroot", "unshare --map-root-user chroot"].into_iter().find(works) else {
        return skip("this user may neither chroot nor make a user namespace").unwrap_or_default();
    };
    let user = User::new();
    let (root, sockets) = (user.path("root"), user.path("sockets"));
    // The CLI looks for the provider's socket under the path that the provider sees.
    let inner_sockets = root.join(sockets.strip_prefix("/").unwrap());
    fs::create_dir_all(&inner_sockets).unwrap();
    symlink(inner_sockets, &sockets).unwrap();
    fs::create_dir_all(root.join("etc/ssl/certs")).unwrap();
    fs::copy(provider, root.join("provider")).unwrap();
    fs::write(root.join("etc/hosts"), "127.0.0.1 localhost\n").unwrap();
    // Every container has these devices. Making one takes privileges, so files stand in.
    fs::create_dir(root.join("dev")).unwrap();
    let noise: Vec<_> = (0..1 << 16).map(|_| fastrand::u8(..)).collect();
    for device in ["dev/random", "dev/urandom"] {
        fs::write(root.join(device), &noise).unwrap();
    }

    let installed = user.sh(&format!("{provider:?} install")).stdout;
    let (_, plugin) = installed.trim().split_once(" as ").unwrap();
    let wrapper = format!(
        r#"#!/bin/sh -e
        cp "$SSL_CERT_FILE" {root:?}/etc/ssl/certs/ca-certificates.crt
        unset SSL_CERT_FILE AKSFLEET_CA_CERTIFICATE_PATH
        export ARM_METADATA_HOSTNAME="localhost:${{ARM_METADATA_HOSTNAME##*:}}"
        PLUGIN_UNIX_SOCKET_DIR={sockets:?} exec {chroot} {root:?} /provider"#
    );
    fs::write(plugin, wrapper).unwrap();
    user.applies_the_demo(emulator);
}

#[test]
#[ignore = "makes a release build; `make test-install` runs it"]
fn from_a_checkout() {
    let user = User::in_a_hurry();
    user.build("make", &["install"]);
    // A second install replaces the first.
    user.build("make", &["install"]);
    user.applies_the_demo(&target_dir().join("quick/release").join(EMULATOR));
}

#[test]
#[ignore = "makes a release build; `make test-install` runs it"]
fn from_git() {
    let user = User::in_a_hurry();
    let url = format!("file://{}", checkout().display());
    let head = user.build("git", &["rev-parse", "HEAD"]).stdout;
    let root = format!("--root={}", user.path("cargo").display());
    let source = ["--git", &url, "--rev", head.trim()];
    let install = [&["install", "--locked", &root, PROVIDER, EMULATOR], &source[..]].concat();
    user.build(env!("CARGO"), &install);

    user.sh("cargo/bin/terraform-provider-aksfleet install");
    let emulator = user.path("cargo/bin").join(EMULATOR);
    user.applies_the_demo(&emulator);
    user.applies_the_module(&emulator);
}

#[test]
#[ignore = "makes a release build; `make test-install` runs it"]
fn from_a_signed_release() {
    if ["zip", "unzip", "shasum", "gpg"].into_iter().any(|name| tool(name).is_none()) {
        return;
    }
    let user = User::new();
    let dist = format!("DIST_DIR={}", user.path("dist").display());
    user.sh("gpg --batch --passphrase '' --quick-generate-key release-test rsa2048");
    user.build("make", &["dist", &dist, "GPG_FINGERPRINT=release-test"]);

    let sums = format!("{PROVIDER}_{VERSION}_SHA256SUMS");
    let checked = user.sh(&format!(
        "cd dist
         gpg --verify {sums}.sig {sums}
         gpgconf --kill gpg-agent
         shasum --algorithm 256 --check --ignore-missing *_SHA256SUMS
         unzip -l {PROVIDER}_*.zip
         unzip -l {EMULATOR}_*.zip
         mkdir -p ~/.terraform.d/plugins/{SOURCE}
         cp {PROVIDER}_*.zip ~/.terraform.d/plugins/{SOURCE}/
         unzip {PROVIDER}_*.zip {PROVIDER}_v{VERSION}
         unzip {EMULATOR}_*.zip {EMULATOR}"
    ));
    checked.assert_contains("Good signature").assert_contains(&format!("{PROVIDER}_v{VERSION}"));
    checked.assert_contains(&format!("{PROVIDER}_{VERSION}_manifest.json: OK"));
    assert_eq!(checked.stdout.matches(".zip: OK").count(), 2, "{checked}");
    assert_eq!(checked.stdout.matches("NOTICES-rust.html").count(), 2, "{checked}");
    for (archive, dependency) in [(PROVIDER, "- azure_identity 1."), (EMULATOR, "- aws-lc-sys 0.")]
    {
        let notices = user.sh(&format!("unzip -p dist/{archive}_*.zip NOTICES-crates.txt"));
        notices.assert_contains(dependency).assert_contains("Permission is hereby granted");
    }
    let emulator = user.path("dist").join(EMULATOR);
    user.applies_the_demo(&emulator);
    user.applies_the_module(&emulator);
    if cfg!(target_os = "linux") {
        let provider = user.path(&format!("dist/{PROVIDER}_v{VERSION}"));
        assert_eq!(checked.stdout.matches("NOTICES-musl.txt").count(), 2, "{checked}");
        user.sh(&format!("test $(grep -ac GLIBC_ {provider:?}) = 0"));
        applies_the_demo_in_a_bare_root(&provider, &emulator);
    }

    // An unsigned release must not keep the signature of an earlier one.
    user.sh(&format!("{:?} dist {VERSION}", checkout().join("scripts/seal.sh")));
    assert!(!fs::exists(user.path(&format!("dist/{sums}.sig"))).unwrap());
}

#[test]
fn a_key_that_the_registry_would_refuse_stops_a_release() {
    let Some(_) = tool("gpg") else { return };
    let user = User::new();
    user.sh("make_key() { gpg --batch --passphrase '' \"$@\"; }
         make_key --quick-generate-key curve ed25519
         make_key --quick-generate-key subkey rsa2048
         fingerprint=$(gpg --with-colons --list-keys subkey | grep -m 1 ^fpr | cut -d : -f 10)
         make_key --quick-add-key $fingerprint ed25519 sign");
    let dist = format!("DIST_DIR={}", user.path("dist").display());
    let refusals = ["curve", "subkey"]
        .map(|key| user.try_build("make", &["dist", &dist, &format!("GPG_FINGERPRINT={key}")]));
    user.sh("gpgconf --kill gpg-agent");
    for refusal in refusals {
        refusal.assert_contains("signs with ed25519").assert_contains("only RSA and DSA keys");
    }
    assert!(!fs::exists(user.path("dist")).unwrap());
}
