//! Finds what the tests run, and says so when something is missing.

use std::env;
use std::fs::File;
use std::io::{Write, stderr};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

/// The provider's binary, and its package.
pub const PROVIDER: &str = "terraform-provider-aksfleet";
/// The emulator's binary, and its package.
pub const EMULATOR: &str = "aksfleet-emulator";

const DRIVER: &str = "test-driver";
const AZURERM_VERSION: &str = "4.74.0";
const KUBERNETES_PROVIDER_VERSION: &str = "3.1.0";

/// The root of the checkout.
pub fn checkout() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("the crate is inside the workspace")
}

/// Reports that the current test is skipped, or fails it when `CI=true`.
pub fn skip<T>(reason: &str) -> Option<T> {
    assert!(env::var("CI").as_deref() != Ok("true"), "CI allows no skipped test: {reason}");
    announce_skip(reason)
}

fn announce_skip<T>(reason: &str) -> Option<T> {
    let thread = std::thread::current();
    let line = format!("SKIPPED {}: {reason}\n", thread.name().unwrap_or("a test"));
    // `eprintln!` would be captured, and hidden because the test passes.
    stderr().write_all(line.as_bytes()).expect("write to stderr");
    None
}

/// A program from `.tools` or else from `PATH`. Skips the test when there is none.
pub fn tool(name: &str) -> Option<PathBuf> {
    find(name).or_else(|| skip(&format!("{name} is not installed; run `make tools`")))
}

/// The Python that has the packages of `scripts/requirements.txt`. Skips the test when absent.
pub fn python() -> Option<PathBuf> {
    let path = checkout().join(".tools/python/bin/python");
    if path.exists() { Some(path) } else { skip("no Python environment; run `make tools`") }
}

/// A file or folder under `../shared/reference`. Skips the test when it is absent, which CI
/// allows only if `AKSFLEET_TEST_WITHOUT_REFERENCE` is `true`.
pub fn reference(relative: &str) -> Option<PathBuf> {
    let reason = format!("the reference has no {relative}");
    let skip = if is_without_reference() { announce_skip } else { skip };
    find_reference(relative).or_else(|| skip(&reason))
}

/// The same for a test that can do without it. That variable hides it even where it exists.
pub fn find_reference(relative: &str) -> Option<PathBuf> {
    let path = checkout().join("../shared/reference").join(relative);
    Some(path).filter(|it| it.exists() && !is_without_reference())
}

fn is_without_reference() -> bool {
    env::var("AKSFLEET_TEST_WITHOUT_REFERENCE").as_deref() == Ok("true")
}

/// The folder of the pinned azurerm provider. Skips the test when it is absent.
pub fn azurerm_dir() -> Option<PathBuf> {
    provider_dir("azurerm", AZURERM_VERSION)
}

/// The folder of the pinned kubernetes provider. Skips the test when it is absent.
pub fn kubernetes_dir() -> Option<PathBuf> {
    provider_dir("kubernetes", KUBERNETES_PROVIDER_VERSION)
}

fn provider_dir(name: &str, version: &str) -> Option<PathBuf> {
    let only_child = |dir: PathBuf| Some(dir.read_dir().ok()?.next()?.ok()?.path());
    only_child(checkout().join(".tools/conda/plugins"))
        .and_then(|host| only_child(host.join("hashicorp").join(name).join(version)))
        .or_else(|| skip(&format!("{name} {version} is not installed; run `make tools`")))
}

/// `PATH` with the pinned tools in front, for a program that starts other programs.
pub fn search_path() -> std::ffi::OsString {
    let inherited = env::var_os("PATH").unwrap_or_default();
    let pinned = ["conda", "python"].map(|name| checkout().join(".tools").join(name).join("bin"));
    env::join_paths(pinned.into_iter().chain(env::split_paths(&inherited))).expect("a valid PATH")
}

fn find(name: &str) -> Option<PathBuf> {
    env::split_paths(&search_path()).map(|dir| dir.join(name)).find(|path| path.is_file())
}

/// The folder that holds the provider and the emulator: `AKSFLEET_TEST_BIN_DIR`, or else a debug
/// build that the first call brings up to date. `cargo test` builds neither, as they belong to
/// other packages.
pub fn bin_dir() -> &'static Path {
    static DIR: OnceLock<Result<PathBuf, String>> = OnceLock::new();
    let dir = DIR.get_or_init(|| match env::var_os("AKSFLEET_TEST_BIN_DIR") {
        Some(dir) => Ok(checkout().join(dir)),
        None => build(),
    });
    dir.as_ref().unwrap_or_else(|errors| panic!("the build failed:\n{errors}"))
}

/// The in-process driver, unless the test run asks for a CLI, for other binaries or for Azure.
pub(crate) fn driver() -> Option<PathBuf> {
    let is_set = |name| env::var_os(name).is_some();
    let needs_cli = ["AKSFLEET_TEST_CLI", "AKSFLEET_TEST_BIN_DIR"].into_iter().any(is_set);
    if needs_cli || crate::live::is_enabled() {
        return None;
    }
    // `make test-all` runs the tests that are named there again, on Terraform.
    if let Some(log) = env::var_os("AKSFLEET_TEST_IN_PROCESS_LOG") {
        let line = format!("{}\n", std::thread::current().name().unwrap_or_default());
        let log = File::options().append(true).open(log);
        log.and_then(|mut log| log.write_all(line.as_bytes())).expect("note the test's name");
    }
    Some(bin_dir().join(DRIVER))
}

fn build() -> Result<PathBuf, String> {
    let output = outside_cargo(env!("CARGO"))
        .args(["build", "--workspace", "--bin", PROVIDER, "--bin", EMULATOR, "--bin", DRIVER])
        .arg("--message-format=json-render-diagnostics")
        .output()
        .map_err(|error| error.to_string())?;
    String::from_utf8_lossy(&output.stdout)
        .lines()
        .filter_map(|line| serde_json::from_str::<serde_json::Value>(line).ok())
        .find_map(|message| Some(Path::new(message["executable"].as_str()?).parent()?.to_owned()))
        .filter(|_| output.status.success())
        .ok_or_else(|| String::from_utf8_lossy(&output.stderr).into_owned())
}

/// A command that runs in the checkout without the variables that cargo gives to a test. Build
/// scripts watch some of those, so a nested cargo would compile dependencies again.
pub fn outside_cargo(program: &str) -> Command {
    let mut command = Command::new(program);
    command.current_dir(checkout());
    for (name, _) in env::vars_os() {
        let text = name.to_string_lossy();
        if text.starts_with("CARGO_PKG_") || text.starts_with("CARGO_MANIFEST_") {
            command.env_remove(&name);
        }
    }
    command
}

/// One of the two programs that drive a provider.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cli {
    Terraform,
    Tofu,
}

impl Cli {
    /// The one that `AKSFLEET_TEST_CLI` names. Without it Terraform, unless only OpenTofu is here.
    pub fn under_test() -> Self {
        match env::var("AKSFLEET_TEST_CLI").as_deref() {
            Ok("terraform") => Self::Terraform,
            Ok("tofu") => Self::Tofu,
            Ok(other) => panic!("AKSFLEET_TEST_CLI must be terraform or tofu, not {other:?}"),
            Err(_) if find("terraform").is_none() && find("tofu").is_some() => Self::Tofu,
            Err(_) => Self::Terraform,
        }
    }

    /// The name of its binary.
    pub fn name(self) -> &'static str {
        match self {
            Self::Terraform => "terraform",
            Self::Tofu => "tofu",
        }
    }
}

/// Whether OpenTofu is under test. A test of a feature that only Terraform has returns at once.
pub fn is_tofu() -> bool {
    Cli::under_test() == Cli::Tofu
}
