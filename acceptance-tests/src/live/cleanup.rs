//! Deleting what live tests made. It goes through ARM and not `destroy`, which misses whatever a
//! failed test left out of its state.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::thread::sleep;
use std::time::Duration;

use crate::Cloud;

const PREFIX: &str = "acctest-";
const RANDOM_DIGITS: usize = 16;
/// With the pauses, about a quarter of an hour. A hub that is being built takes six minutes.
const ATTEMPTS: u32 = 20;
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

pub(super) fn new_fleet_name() -> String {
    format!("{PREFIX}{:0RANDOM_DIGITS$x}", fastrand::u64(..))
}

/// Deletes the fleets of a run that was killed, which would still hold the clusters.
pub(super) fn delete_leftovers(cloud: &Cloud) {
    let is_from_a_test = |name: &str| {
        let random = name.strip_prefix(PREFIX).and_then(|rest| rest.get(..RANDOM_DIGITS));
        random.is_some_and(|digits| digits.bytes().all(|it| it.is_ascii_hexdigit()))
    };
    // Read once with no retry, so that a wrong setting fails at once.
    if cloud.list_names(&cloud.fleets_path()).iter().any(|name| is_from_a_test(name)) {
        assert!(delete_fleets(cloud, is_from_a_test), "an earlier run's fleets cannot be deleted");
    }
}

/// Whether the chosen fleets are gone. A test that failed may have left one busy for a while.
pub(super) fn delete_fleets(cloud: &Cloud, is_chosen: impl Fn(&str) -> bool) -> bool {
    let delete = || {
        let fleets = cloud.list_names(&cloud.fleets_path());
        for name in fleets.iter().filter(|name| is_chosen(name)) {
            cloud.delete(&format!("{}/{name}", cloud.fleets_path()));
        }
    };
    let mut pause = Duration::from_millis(500);
    for _ in 0..ATTEMPTS {
        if catch_unwind(AssertUnwindSafe(delete)).is_ok() {
            return true;
        }
        sleep(pause);
        pause = (pause * 2).min(LONGEST_PAUSE);
    }
    eprintln!("A fleet is left in {}. Run `make clean-live`.", cloud.resource_group_name);
    false
}
