//! Borrowing the Azure CLI's sign-in.
//!
//! azure_identity's credential is not used: it hands a shell one line, whose quotes Windows mangles.

use std::env;
use std::process::Stdio;

use serde_json::Value;
use tokio::process::Command;

use super::Token;
use super::login::login_line;
use crate::arm::Error;
use crate::arm::error::shortened;
use crate::arm::secret::Redactor;

const PROGRAM: &str = if cfg!(windows) { "az.cmd" } else { "az" };

pub(super) struct Cli {
    pub subscription: Option<String>,
    pub tenant_id: Option<String>,
}

impl Cli {
    pub async fn token(&self, redactor: &Redactor, scope: &str) -> Result<Token, Error> {
        let mut arguments = vec!["account", "get-access-token", "--scope", scope];
        // The CLI takes only one of the two, and a subscription also picks among its accounts.
        match (&self.subscription, &self.tenant_id) {
            (Some(subscription), _) => arguments.extend(["--subscription", subscription]),
            (None, Some(tenant)) => arguments.extend(["--tenant", tenant]),
            (None, None) => {}
        }
        let answer = az(&arguments).await.map_err(|cause| self.failure(redactor, &cause, scope))?;
        Ok(Token::from_answer(&answer, "accessToken"))
    }

    /// The subscription that `az account set` chose.
    pub async fn default_subscription(
        &self,
        redactor: &Redactor,
        scope: &str,
    ) -> Result<String, Error> {
        let id = az(&["account", "show"]).await.and_then(|account| {
            let id = account["id"].as_str().ok_or("az account show names no subscription")?;
            Ok(id.to_owned())
        });
        id.map_err(|cause| self.failure(redactor, &cause, scope))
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

/// Runs `az`, and gives its JSON or what went wrong.
async fn az(arguments: &[&str]) -> Result<Value, String> {
    // In a module's folder, Python could import that module's files.
    let system_folder = env::var_os("SYSTEMROOT").filter(|_| cfg!(windows));
    let output = Command::new(PROGRAM)
        .args(arguments)
        .args(["--output", "json"])
        .current_dir(system_folder.unwrap_or("/".into()))
        .stdin(Stdio::null())
        .kill_on_drop(true)
        .output()
        .await
        .map_err(|error| format!("cannot run az: {error}"))?;
    if !output.status.success() {
        return Err(String::from_utf8_lossy(&output.stderr).into_owned());
    }
    serde_json::from_slice(&output.stdout).map_err(|_| "az printed no JSON".to_owned())
}
