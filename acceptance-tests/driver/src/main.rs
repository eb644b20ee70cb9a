//! Drives the provider as the CLI does, with the provider linked in. A command takes a few
//! milliseconds, where the CLI's own start, its plugin handshakes and the schema take hundreds.
//!
//! It takes the CLI's arguments, keeps the CLI's state file and prints the CLI's `-json` events,
//! so one test runs on either. It is a program of its own because the provider reads its settings
//! from the environment, which the threads of a test binary share.
//!
//! It reports only what the provider says, and where the provider breaks the CLI's consistency
//! rules. Anything else, such as a mistake in the HCL or a feature that it lacks, is a panic.

mod apply;
mod consistency;
mod decode;
mod expression;
mod functions;
mod module;
mod plan;
mod report;
mod saved;
mod state;
mod terraform_data;
mod walk;

use std::process::ExitCode;

use crate::module::Module;
use crate::plan::{Mode, Options};
use crate::saved::SavedPlan;
use crate::state::State;
use crate::walk::Walk;

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let mut arguments = std::env::args().skip(1);
    let command = arguments.next().unwrap_or_default();
    let mut options = Options::default();
    let (mut as_json, mut out, mut operand) = (false, None, None);
    while let Some(argument) = arguments.next() {
        match argument.as_str() {
            "-auto-approve" => {}
            "-json" => as_json = true,
            "-destroy" => options.mode = Mode::Destroy,
            "-refresh-only" => options.mode = Mode::RefreshOnly,
            "-refresh=false" => options.skips_refresh = true,
            "-replace" => options.replace.extend(arguments.next()),
            "-out" => out = arguments.next(),
            flag if flag.starts_with('-') => unsupported(flag),
            _ => operand = Some(argument),
        }
    }

    let succeeded = match (command.as_str(), operand) {
        ("validate", None) => Walk::new(&Module::read()).validate().await,
        ("plan", None) => plan::make(&options).await.map(|plan| plan.write(out)).is_some(),
        ("apply", Some(file)) => apply::run(SavedPlan::read(&file)).await,
        ("apply", None) => match plan::make(&options).await {
            Some(plan) => apply::run(plan).await,
            None => false,
        },
        ("show", Some(file)) => {
            let plan = SavedPlan::read(&file);
            println!("{}", if as_json { plan.json().to_string() } else { plan.text() });
            true
        }
        ("untaint", Some(address)) => {
            let mut state = State::read();
            state.objects.get_mut(&address).expect("an object in state").is_tainted = false;
            state.write();
            true
        }
        _ => unsupported(&command),
    };
    if succeeded { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

#[track_caller]
fn unsupported(what: impl std::fmt::Display) -> ! {
    panic!("`{}` is a mistake, or needs a real CLI", what.to_string().trim())
}
