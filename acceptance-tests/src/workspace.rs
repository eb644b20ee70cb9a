//! A temporary root module, and the CLI commands that run in it.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{
    Cli, Cloud, Names, Output, PROVIDER, Plan, Running, azurerm_dir, bin_dir, driver,
    kubernetes_dir, run, tool,
};

/// The provider's source address.
pub const SOURCE: &str = "terraform.local/aksfleet/aksfleet";

const MAIN_FILE: &str = "main.tf";

/// Go's garbage collector and idle threads would take a quarter of a short command's CPU time.
const FRUGAL_GO: [(&str, &str); 3] =
    [("GOGC", "off"), ("GOMEMLIMIT", "256MiB"), ("GOMAXPROCS", "1")];

/// A root module in a temporary folder, with its own home and none of our environment.
///
/// The CLI finds providers through `dev_overrides`, so there is no `init` and no checksum of a large
/// binary. A configuration with modules needs `run(&["get"])` first.
pub struct Workspace {
    root: TempDir,
    cli: PathBuf,
    env: RefCell<BTreeMap<String, OsString>>,
    plans: Cell<usize>,
}

impl Workspace {
    /// A workspace that signs in to `cloud`. Tests of two users make a second one with this.
    pub fn on(cloud: &Cloud) -> Option<Self> {
        let workspace = Self::new(cloud)?;
        for (name, value) in cloud.variables() {
            workspace.env(name, value);
        }
        Some(workspace)
    }

    pub(crate) fn new(names: &Names) -> Option<Self> {
        let workspace = Self {
            cli: tool(Cli::under_test().name())?,
            root: TempDir::new().expect("create a temporary folder"),
            env: RefCell::default(),
            plans: Cell::default(),
        };
        let home = workspace.home();
        fs::create_dir(&home).expect("create a home folder");
        workspace
            .env("HOME", &home)
            .env("TMPDIR", workspace.root.path())
            .env("PATH", "/usr/bin:/bin")
            .env("TF_CLI_CONFIG_FILE", home.join("cli.tfrc"))
            .env("TF_CLI_ARGS", "-no-color")
            .env("TF_INPUT", "0")
            .env("CHECKPOINT_DISABLE", "1")
            .env("ARM_USE_CLI", "false")
            .env("ARM_USE_MSI", "false")
            .file("harness-locals.tf.json", &json!({ "locals": names.locals() }).to_string())
            .provide(&[("aksfleet", SOURCE, bin_dir())]);
        for (name, value) in FRUGAL_GO {
            workspace.env(name, value);
        }
        Some(workspace)
    }

    /// Sends its commands to the [in-process driver](crate::in_process), unless the test run asks
    /// for a CLI.
    pub fn in_process(self) -> Self {
        Self { cli: driver().unwrap_or(self.cli), ..self }
    }

    /// Runs the CLI with Go's own settings, as a user does. A benchmark needs this.
    pub fn untuned(&self) -> &Self {
        FRUGAL_GO.iter().fold(self, |workspace, (name, _)| workspace.env_remove(name))
    }

    /// Makes the real azurerm available too, with its provider block. Skips the test without it.
    pub fn with_azurerm(self) -> Option<Self> {
        let azurerm = ("azurerm", "hashicorp/azurerm", &*azurerm_dir()?);
        let block = json!({ "features": {}, "resource_provider_registrations": "none" });
        self.env("ARM_PROVIDER_ENHANCED_VALIDATION", "false")
            .file("harness-azurerm.tf.json", &json!({"provider": {"azurerm": block}}).to_string())
            .provide(&[("aksfleet", SOURCE, bin_dir()), azurerm]);
        Some(self)
    }

    /// Makes the real kubernetes provider available too. Skips the test without it.
    pub fn with_kubernetes(self) -> Option<Self> {
        let kubernetes = ("kubernetes", "hashicorp/kubernetes", &*kubernetes_dir()?);
        self.provide(&[("aksfleet", SOURCE, bin_dir()), kubernetes]);
        Some(self)
    }

    /// Lets state name a provider that is not at hand. The CLI starts the source of a `moved` block
    /// but asks only the target to move, so our own binary can stand in for it.
    pub fn with_stand_in(self, source: &str) -> Self {
        let name = source.rsplit('/').next().expect("a provider's name");
        let (home, ours) = (self.home(), bin_dir().join(PROVIDER));
        symlink(ours, home.join(format!("terraform-provider-{name}"))).expect("link the provider");
        self.provide(&[("aksfleet", SOURCE, bin_dir()), (name, source, &home)]);
        self
    }

    /// Writes `required_providers`, and tells the CLI the folder of each name and source.
    fn provide(&self, providers: &[(&str, &str, &Path)]) {
        let mut required = json!({});
        let mut overrides = String::new();
        for (name, source, dir) in providers {
            required[name] = json!({ "source": source });
            overrides += &format!("{source:?} = {dir:?}\n");
        }
        self.require(&format!("dev_overrides {{\n{overrides}}}"), required);
    }

    /// Installs the `required` providers from a filesystem mirror with `init`, as a user would.
    #[track_caller]
    pub fn install_from(&self, mirror: &Path, required: Value) {
        self.require(&format!("filesystem_mirror {{\npath = {mirror:?}\n}}"), required);
        self.run(&["init"]).assert_success();
    }

    fn require(&self, installation: &str, required: Value) {
        // With no `direct` block, the CLI never asks a registry.
        let settings = format!("provider_installation {{\n{installation}\n}}\n");
        fs::write(self.home().join("cli.tfrc"), settings).expect("write the CLI's settings");
        let block = json!({ "terraform": { "required_providers": required } });
        self.file("harness-providers.tf.json", &block.to_string());
    }

    /// Removes the harness's `required_providers`, provider blocks and locals, for a configuration
    /// that is complete as it stands.
    pub fn bare(&self) -> &Self {
        for part in ["providers", "azurerm", "locals"] {
            let _ = fs::remove_file(self.path(&format!("harness-{part}.tf.json")));
        }
        self
    }

    /// The CLI's `HOME`.
    pub fn home(&self) -> PathBuf {
        self.root.path().join("home")
    }

    /// The path of a file in the module.
    pub fn path(&self, name: &str) -> PathBuf {
        self.root.path().join("module").join(name)
    }

    /// Writes a file in the module, and the folders that lead to it.
    pub fn file(&self, name: &str, text: &str) -> &Self {
        let path = self.path(name);
        fs::create_dir_all(path.parent().expect("a parent")).expect("create a folder");
        fs::write(path, text).expect("write a file");
        self
    }

    #[track_caller]
    pub fn read_file(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).expect("read a file of the module")
    }

    #[track_caller]
    pub fn remove_file(&self, name: &str) -> &Self {
        fs::remove_file(self.path(name)).expect("remove a file of the module");
        self
    }

    /// Replaces `main.tf`.
    pub fn config(&self, text: &str) -> &Self {
        self.file(MAIN_FILE, text)
    }

    /// Adds to the end of `main.tf`.
    #[track_caller]
    pub fn append(&self, text: &str) -> &Self {
        self.config(&format!("{}\n{text}", self.read_file(MAIN_FILE)))
    }

    /// Replaces `from`, which must be in `main.tf`, wherever it occurs there.
    #[track_caller]
    pub fn edit(&self, from: &str, to: &str) -> &Self {
        let text = self.read_file(MAIN_FILE);
        assert!(text.contains(from), "{from:?} is not in the configuration\n{text}");
        self.config(&text.replace(from, to))
    }

    /// Sets a variable for every later command.
    pub fn env(&self, name: &str, value: impl AsRef<OsStr>) -> &Self {
        self.env.borrow_mut().insert(name.to_owned(), value.as_ref().to_owned());
        self
    }

    /// Makes the provider use the preview API version.
    pub fn preview(&self) -> &Self {
        self.env("AKSFLEET_API_VERSION", crate::PREVIEW_API_VERSION)
    }

    /// Unsets a variable for every later command.
    pub fn env_remove(&self, name: &str) -> &Self {
        self.env.borrow_mut().remove(name);
        self
    }

    /// Any program, set up to run in the module with the workspace's environment.
    pub fn program(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.path("")).env_clear().envs(self.env.borrow().iter());
        command
    }

    /// The CLI with these arguments, not yet started.
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = self.program(&self.cli);
        command.args(args);
        command
    }

    /// Runs any CLI command, whether or not it succeeds. Diagnostics are parsed under `-json`.
    #[track_caller]
    pub fn run(&self, args: &[&str]) -> Output {
        run(&mut self.command(args))
    }

    /// Runs `validate`, whether or not it succeeds.
    #[track_caller]
    pub fn validate(&self) -> Output {
        self.run(&["validate", "-json"])
    }

    #[track_caller]
    pub fn plan(&self) -> Plan<'_> {
        self.plan_with(&[])
    }

    #[track_caller]
    pub fn plan_with(&self, args: &[&str]) -> Plan<'_> {
        let file = format!("{}.tfplan", self.plans.replace(self.plans.get() + 1));
        let output = self.try_plan(&[&["-out", &file], args].concat());
        Plan::new(self, file, output.assert_success())
    }

    #[track_caller]
    pub fn plan_fails(&self) -> Output {
        self.try_plan(&[]).assert_failure()
    }

    #[track_caller]
    pub fn try_plan(&self, args: &[&str]) -> Output {
        self.run(&[&["plan", "-json"], args].concat())
    }

    /// Asserts that a plan changes no resource and no output.
    #[track_caller]
    pub fn assert_no_changes(&self) -> Plan<'_> {
        let plan = self.plan();
        plan.assert_changes(&[]);
        let events = plan.events("outputs");
        let mut outputs = events.iter().filter_map(|it| it["outputs"].as_object()).flatten();
        assert!(outputs.all(|(_, it)| it["action"] == "noop"), "outputs change\n{}", plan.text());
        drop(outputs);
        plan
    }

    #[track_caller]
    pub fn apply(&self) -> Output {
        self.apply_with(&[])
    }

    #[track_caller]
    pub fn apply_with(&self, args: &[&str]) -> Output {
        self.try_apply(args).assert_success()
    }

    #[track_caller]
    pub fn apply_fails(&self) -> Output {
        self.try_apply(&[]).assert_failure()
    }

    #[track_caller]
    pub fn try_apply(&self, args: &[&str]) -> Output {
        run(&mut self.apply_command(args))
    }

    /// Starts an apply and returns at once. With `&["-destroy"]` it destroys.
    pub fn start_apply(&self, args: &[&str]) -> Running {
        Running::start(&mut self.apply_command(args))
    }

    fn apply_command(&self, args: &[&str]) -> Command {
        self.command(&[&["apply", "-json", "-auto-approve"], args].concat())
    }

    /// Applies, and asserts that a second plan is empty. Returns the apply's output.
    #[track_caller]
    pub fn converge(&self) -> Output {
        let output = self.apply();
        self.assert_no_changes();
        output
    }

    #[track_caller]
    pub fn destroy(&self) -> Output {
        self.apply_with(&["-destroy"])
    }

    #[track_caller]
    pub fn destroy_fails(&self) -> Output {
        self.try_apply(&["-destroy"]).assert_failure()
    }

    /// Runs the `import` command, which must succeed. To see a refusal, plan an `import` block.
    #[track_caller]
    pub fn import(&self, address: &str, id: &str) -> Output {
        self.run(&["import", address, id]).assert_success()
    }

    /// The value of an expression, such as a call of a provider function. It applies the module.
    #[track_caller]
    pub fn evaluate(&self, expression: &str) -> Value {
        let block = format!("output \"harness_value\" {{\n  value = ({expression})\n}}\n");
        self.file("harness-output.tf", &block).apply();
        self.remove_file("harness-output.tf").output("harness_value")
    }
}
