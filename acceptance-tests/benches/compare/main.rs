//! `make bench`: aksfleet, the real azurerm, a plugin that does nothing and a `terraform_data`
//! floor, taking turns on one emulator. It prints Markdown, and fails when a target is missed. It
//! needs Linux, for `/proc`.
//!
//! To try a row without a release build:
//!
//! ```sh
//! cargo build --workspace --bins
//! cargo bench --workspace --profile dev --bench compare -- ROW --runs 1 --max-members 3 --no-azurerm
//! ```

mod bench;
mod measure;
mod report;
mod rows;
mod stack;

use std::process::ExitCode;

use clap::Parser;
use clap::builder::{PossibleValue, PossibleValuesParser};

use crate::bench::Bench;
use crate::report::Report;

/// Measures aksfleet against azurerm and against Terraform's own floor.
#[derive(Parser)]
struct Options {
    /// The rows to measure [default: all]
    #[arg(value_parser = row_names())]
    rows: Vec<String>,
    /// Runs of each command [default: from 15 in quick rows to 1 in slow ones]
    #[arg(long, value_parser = clap::value_parser!(u16).range(1..))]
    runs: Option<u16>,
    /// Cap the members of a fleet, to try the benchmark out. Targets are then not judged
    #[arg(long, value_parser = clap::value_parser!(u16).range(1..))]
    max_members: Option<u16>,
    /// Leave out azurerm, which takes most of the time, and the targets that need it
    #[arg(long)]
    no_azurerm: bool,
    /// Have the CLI take its checksum of a provider as on a processor without SHA instructions
    #[arg(long)]
    no_sha: bool,
    /// `cargo bench` passes this
    #[arg(long, hide = true)]
    bench: bool,
}

fn row_names() -> PossibleValuesParser {
    PossibleValuesParser::new(rows::all().map(|row| PossibleValue::new(row.name).help(row.about)))
}

fn main() -> ExitCode {
    let options = Options::parse();
    if !options.bench {
        // `cargo test --all-targets` starts this too.
        return ExitCode::SUCCESS;
    }
    let is_chosen = |name| options.rows.is_empty() || options.rows.iter().any(|it| it == name);
    let mut report = Report::begin(options.max_members.is_none());
    for row in rows::all().filter(|row| is_chosen(row.name)) {
        (row.measure)(Bench::new(&options, &mut report, row));
    }
    report.end()
}
