//! Borrowing the Azure CLI's sign-in.

use std::ffi::OsStr;
use std::process::{Output, Stdio};
use std::sync::Arc;
use std::{env, io};

use azure_core::credentials::{AccessToken, TokenCredential};
use azure_identity::{AzureCliCredential, AzureCliCredentialOptions, Executor};
use serde_json::Value;
use tokio::process::Command;

use super::login::login_line;
use crate::arm::Error;
use crate::arm::secret::Redactor;
use crate::arm::text::shortened;

const PROGRAM: &str = if cfg!(windows) { "az.cmd" } else { "az" };

pub(super) struct Cli {
    pub subscription: Option<String>,
    pub tenant_id: Option<String>,
}

impl Cli {
    pub async fn token(&self, redactor: &Redactor, scope: &str) -> Result<AccessToken, Error> {
        let options = AzureCliCredentialOptions {
            subscription: self.subscription.clone(),
            // The CLI takes only one of the two, and a subscription also picks among its accounts.
            tenant_id: self.tenant_id.clone().filter(|_| self.subscription.is_none()),
            executor: Some(Arc::new(Shell)),
        };
        let fetch =
            async { AzureCliCredential::new(Some(options))?.get_token(&[scope], None).await };
        fetch.await.map_err(|error| {
            // Its own message adds a link to the crate's documentation.
            let cause = error
                .get_ref()
                .and_then(|it| it.source())
                .map_or(error.to_string(), ToString::to_string);
            self.failure(redactor, &cause, scope)
        })
    }

    /// The subscription that `az account set` chose, which azure_identity does not tell.
    pub async fn default_subscription(
        &self,
        redactor: &Redactor,
        scope: &str,
    ) -> Result<String, Error> {
        let arguments = ["account", "show", "--output", "json"].map(OsStr::new);
        let cause = match Shell.run(PROGRAM.as_ref(), &arguments).await {
            Ok(output) if output.status.success() => {
                let account: Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
                match account["id"].as_str() {
                    Some(id) => return Ok(id.to_owned()),
                    None => "az account show names no subscription".to_owned(),
                }
            }
            Ok(output) => String::from_utf8_lossy(&output.stderr).into_owned(),
            Err(error) => format!("cannot run az: {error}"),
        };
        Err(self.failure(redactor, &cause, scope))
    }

    /// A login that names the scope meets that scope's demands, such as for a second factor. If
    /// `az` printed a line of its own, that one also has the claims that were asked for.
    fn failure(&self, redactor: &Redactor, cause: &str, scope: &str) -> Error {
        let cause = shortened(&redactor.clean(cause));
        let (commands, account): (Vec<_>, Vec<_>) =
            cause.lines().partition(|line| line.starts_with("az log"));
        let commands = match commands.join("\n  ") {
            none if none.is_empty() => login_line(self.tenant_id.as_deref(), scope),
            own => own,
        };
        Error::Setup(format!(
            "{}\n\nSign in again with this command, or set up another way to sign in:\n\n  \
             {commands}",
            account.join("\n")
        ))
    }
}

/// The crate's own executor leaves `az` running after Ctrl-C, and passes quotes to cmd.exe, which
/// mangles them. They only enclose a subscription's id, which needs none.
#[derive(Debug)]
struct Shell;

#[async_trait::async_trait]
impl Executor for Shell {
    async fn run(&self, program: &OsStr, arguments: &[&OsStr]) -> io::Result<Output> {
        // In a module's folder, Python could import that module's files.
        let system_folder = env::var_os("SYSTEMROOT").filter(|_| cfg!(windows));
        Command::new(program)
            .args(arguments.iter().map(|it| it.to_string_lossy().replace('"', "")))
            .current_dir(system_folder.unwrap_or("/".into()))
            .stdin(Stdio::null())
            .kill_on_drop(true)
            .output()
            .await
    }
}
