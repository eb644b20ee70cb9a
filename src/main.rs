//! The provider's binary.

use std::env;
use std::process::ExitCode;

use aksfleet::{install, plugin, provider};

const NAME: &str = env!("CARGO_PKG_NAME");

// One thread is enough for work that is nearly all waiting, and it starts sooner.
#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let mut arguments = env::args_os().skip(1);
    match arguments.next().map(|first| first.to_string_lossy().into_owned()).as_deref() {
        None if plugin::is_started_by_cli() => match plugin::serve(provider::provider()).await {
            Ok(()) => ExitCode::SUCCESS,
            Err(error) => {
                // The CLI shows a line that is no handshake, and hides standard error.
                println!("{NAME} cannot start: {error}");
                ExitCode::FAILURE
            }
        },
        Some("install") => install::run(arguments),
        Some("--version" | "-version" | "-V") => {
            println!("{NAME} {}", env!("CARGO_PKG_VERSION"));
            ExitCode::SUCCESS
        }
        Some("--help" | "-help" | "-h") => {
            println!("{}", about());
            ExitCode::SUCCESS
        }
        _ => {
            eprintln!("{}", about());
            ExitCode::FAILURE
        }
    }
}

fn about() -> String {
    format!(
        "This is aksfleet, a Terraform and OpenTofu provider for Azure Kubernetes Fleet Manager.
It is a plugin: terraform or tofu starts it.

  {NAME} install [MIRROR]   Put it where `init` finds it
  {NAME} --version          Print its version"
    )
}
