//! Taking a whole fleet to a version: what is asked, what each cluster needs, and the report.

mod need;
mod progress;
pub mod report;
mod request;
mod run_name;
#[cfg(test)]
mod tests;

pub use need::{Blocker, Need};
pub use progress::{MemberState, Tally};
pub use request::{Request, clean_target};
pub use run_name::RunName;
