//! Starts a test of the provider's own rules, which needs no CLI.
//!
//! Its commands go to `acceptance-tests/driver`, which has the provider in its own process, makes
//! the CLI's calls and consistency checks, and is some ten times as fast. The test is written as
//! any other, and `AKSFLEET_TEST_CLI` puts it on a real CLI, which keeps the driver honest.
//!
//! | The driver has | It panics at |
//! |---|---|
//! | `validate`, `plan`, `apply`, `untaint`, saved plans, `import` blocks | other commands, Ctrl-C, `moved`, `lifecycle`, modules |
//! | `-destroy`, `-refresh-only`, `-refresh=false`, `-replace` | other flags |
//! | resources, data sources, `terraform_data`, locals, outputs | actions, ephemeral and list resources, other providers |
//! | `count`, `for_each`, `dynamic`, `depends_on`, unknown values | the provider's functions, and most built-in ones |
//!
//! It prints no plan for people to read, and no log.

use crate::{Cloud, Emulator, Workspace};

/// As [`crate::on_any_cloud`].
pub fn on_any_cloud() -> Option<(Cloud, Workspace)> {
    crate::on_any_cloud().map(|(cloud, tf)| (cloud, tf.in_process()))
}

/// As [`crate::on_emulator`].
#[track_caller]
pub fn on_emulator(scenario: &str) -> Option<(Emulator, Workspace)> {
    crate::on_emulator(scenario).map(|(emulator, tf)| (emulator, tf.in_process()))
}

/// As [`crate::offline`].
pub fn offline() -> Option<Workspace> {
    crate::offline().map(Workspace::in_process)
}
