//! Prints each measurement as it arrives, and the targets at the end.

use std::fs;
use std::process::{Command, ExitCode};

use acceptance_tests::{Cli, PROVIDER, bin_dir, run, tool};

use crate::measure::Sample;
use crate::stack::Contender;

/// The side of a number on which a figure must lie.
#[derive(Clone, Copy)]
pub enum Target {
    AtLeast(f64),
    AtMost(f64),
    None,
}

pub struct Report {
    judges: bool,
    figures: Vec<String>,
    missed: usize,
}

impl Report {
    /// Prints the method and the head of the table. `judges` is false for a run at reduced sizes.
    pub fn begin(judges: bool) -> Self {
        let cli = tool(Cli::under_test().name()).expect("the benchmark needs a CLI");
        let version = run(Command::new(cli).arg("version").env("CHECKPOINT_DISABLE", "1")).stdout;
        let cores = std::thread::available_parallelism().expect("count the cores");
        let cpuinfo = fs::read_to_string("/proc/cpuinfo").expect("the benchmark needs Linux");
        let model = cpuinfo.lines().find_map(|line| line.strip_prefix("model name\t: "));
        println!(
            "{} on {cores} cores of {}, against the emulator. Providers are installed by `init` \
             from a mirror. Figures are medians of interleaved runs; a provider's memory and CPU \
             time are read every 10 ms.\n",
            version.lines().next().unwrap_or_default(),
            model.unwrap_or("an unknown processor"),
        );
        println!(
            "| Work | With | Runs | Seconds | Range | ARM requests | Refused | Provider MiB | \
             Provider CPU seconds |\n|---|---|--:|--:|--:|--:|--:|--:|--:|"
        );

        let mut report = Self { judges, figures: Vec::new(), missed: 0 };
        let bytes = fs::metadata(bin_dir().join(PROVIDER)).expect("the provider's binary").len();
        report.figure("Provider binary", "MB", bytes as f64 / 1e6, Target::AtMost(20.0));
        report
    }

    /// Prints the runs of one command, and returns their medians.
    pub fn runs(&self, work: &str, contender: Contender, samples: &[Sample]) -> Sample {
        let median = Sample::median(samples);
        let Sample { seconds, requests, refused, provider_mib, provider_seconds, .. } = median;
        let times = || samples.iter().map(|sample| sample.seconds);
        let (least, most) = (times().fold(f64::MAX, f64::min), times().fold(0.0, f64::max));
        let provider = if provider_mib > 0.0 {
            format!("{provider_mib:.1} | {provider_seconds:.2}")
        } else {
            "- | -".to_owned()
        };
        println!(
            "| {work} | {} | {} | {seconds:.3} | {least:.3} to {most:.3} | {requests} | {refused} \
             | {provider} |",
            contender.name(),
            samples.len(),
        );
        median
    }

    /// Notes a figure for the closing table. A figure that is not a number misses any target.
    pub fn figure(&mut self, work: &str, unit: &str, value: f64, target: Target) {
        let (wanted, met) = match target {
            Target::AtLeast(limit) => (format!("at least {limit}"), value >= limit),
            Target::AtMost(limit) => (format!("at most {limit}"), value <= limit),
            Target::None => (String::new(), true),
        };
        let verdict = match (target, self.judges, met) {
            (Target::None, ..) => "",
            (_, false, _) => "not judged",
            (_, true, true) => "met",
            (_, true, false) => "**missed**",
        };
        self.missed += usize::from(self.judges && !met);
        let value = (value * 100.0).round() / 100.0;
        self.figures.push(format!("| {work} | {value} {unit} | {wanted} | {verdict} |"));
    }

    pub fn end(self) -> ExitCode {
        println!("\n| Work | Figure | Target | |\n|---|---|---|---|\n{}", self.figures.join("\n"));
        if self.missed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
    }
}
