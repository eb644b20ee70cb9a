//! Times one command, and watches the provider processes that it starts.

use std::collections::BTreeMap;
use std::fs;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use acceptance_tests::{Emulator, Running, Workspace};

/// A provider process that lives for less than this may go unseen.
const WATCH_INTERVAL: Duration = Duration::from_millis(10);
/// Linux cuts a process's name to this.
const PROVIDER_NAME: &str = "terraform-provi";

/// One run of a command, or the medians of several.
#[derive(Clone, Copy, Default)]
pub struct Sample {
    pub seconds: f64,
    /// ARM requests, with polls and refused ones.
    pub requests: f64,
    /// Those for fleets and clusters.
    pub to_aks: f64,
    /// Those that were answered with 429.
    pub refused: f64,
    /// The largest peak resident size of any provider process.
    pub provider_mib: f64,
    /// The CPU time of all provider processes.
    pub provider_seconds: f64,
}

impl Sample {
    /// Runs the CLI, which must succeed.
    pub fn take(emulator: &Emulator, tf: &Workspace, args: &[&str]) -> Self {
        // Each client has its own token buckets, so no run pays for the one before it.
        tf.env("ARM_CLIENT_ID", format!("00000000-0000-0000-0001-{:012x}", fastrand::u32(..)));
        emulator.clear_requests();

        let started = Instant::now();
        let command = Running::attached(&mut tf.command(args));
        let cli = command.id();
        let (stop, stopped) = mpsc::channel::<()>();
        let watcher = thread::spawn(move || {
            let mut providers = BTreeMap::new();
            while stopped.recv_timeout(WATCH_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                providers.extend(children(cli).filter_map(|pid| Some((pid, usage(pid)?))));
            }
            providers
        });
        let output = command.wait_without_deadline();
        let seconds = started.elapsed().as_secs_f64();
        drop(stop);
        output.assert_success();

        let providers = watcher.join().expect("watch the providers");
        let mut requests = emulator.requests();
        requests.retain(|request| ["arm", "poll"].contains(&request.kind.as_str()));
        Self {
            seconds,
            requests: requests.len() as f64,
            to_aks: requests.iter().filter(|it| it.path.contains(".ContainerService/")).count()
                as f64,
            refused: requests.iter().filter(|request| request.status == Some(429)).count() as f64,
            provider_mib: providers.values().map(|usage| usage.peak_mib).fold(0.0, f64::max),
            provider_seconds: providers.values().fold(0.0, |sum, usage| sum + usage.seconds),
        }
    }

    /// The median of each figure.
    pub fn median(samples: &[Self]) -> Self {
        let median = |figure: fn(&Self) -> f64| {
            let mut values: Vec<_> = samples.iter().map(figure).collect();
            values.sort_by(f64::total_cmp);
            values[(values.len() - 1) / 2].midpoint(values[values.len() / 2])
        };
        Self {
            seconds: median(|sample| sample.seconds),
            requests: median(|sample| sample.requests),
            to_aks: median(|sample| sample.to_aks),
            refused: median(|sample| sample.refused),
            provider_mib: median(|sample| sample.provider_mib),
            provider_seconds: median(|sample| sample.provider_seconds),
        }
    }
}

struct Usage {
    peak_mib: f64,
    seconds: f64,
}

/// One file of each thread of a process.
fn of_threads(pid: u32, file: &str) -> impl Iterator<Item = String> {
    let threads = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    threads.filter_map(move |thread| fs::read_to_string(thread.path().join(file)).ok())
}

fn children(pid: u32) -> impl Iterator<Item = u32> {
    of_threads(pid, "children")
        .flat_map(|list| list.split_whitespace().flat_map(str::parse).collect::<Vec<_>>())
}

/// What a process has used so far, if it is a provider and still alive.
fn usage(pid: u32) -> Option<Usage> {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let value = |key| status.split_once(key)?.1.split_whitespace().next();
    value("Name:").filter(|name| *name == PROVIDER_NAME)?;
    let peak_kib: f64 = value("VmHWM:")?.parse().ok()?;

    // `stat` counts in steps of 10 ms, which is more than some of these processes use.
    let nanoseconds: f64 = of_threads(pid, "schedstat")
        .filter_map(|line| line.split_whitespace().next()?.parse::<f64>().ok())
        .sum();
    Some(Usage { peak_mib: peak_kib / 1024.0, seconds: nanoseconds / 1e9 })
}
