//! The work that is measured, and its targets. To add rows, list a file's `ROWS` in [`all`].

mod applies;
mod clusters;
mod growth;
mod membership;
mod placements;
mod plans;
mod runs;
mod upgrades;

use crate::bench::Bench;

pub struct Row {
    /// How the command line names it.
    pub name: &'static str,
    pub about: &'static str,
    /// How often each command runs, unless `--runs` says.
    pub runs: u16,
    /// The size of a fleet, unless `--max-members` caps it.
    pub members: u16,
    pub measure: fn(Bench),
}

pub fn all() -> impl Iterator<Item = &'static Row> {
    [
        plans::ROWS,
        applies::ROWS,
        membership::ROWS,
        runs::ROWS,
        upgrades::ROWS,
        clusters::ROWS,
        placements::ROWS,
        growth::ROWS,
    ]
    .into_iter()
    .flatten()
}
