//! The name under which a cluster that was found joins a fleet.

use aws_lc_rs::digest::{SHA256, digest};

const LONGEST: usize = 50;
/// Two clusters of one name, among 1,000 such, get the same digits once in two million fleets.
const DIGEST_BYTES: usize = 5;

/// A valid member name that follows from the cluster's id alone, in any letter case: as much of the
/// cluster's name as fits, and digits that tell it from its namesakes elsewhere.
///
/// Members are replaced when their name changes, so the result for an id must never change.
pub fn member_name(cluster_id: &str) -> String {
    let id = cluster_id.to_lowercase();
    let hash = digest(&SHA256, id.as_bytes());
    let digits: String =
        hash.as_ref().iter().take(DIGEST_BYTES).map(|it| format!("{it:02x}")).collect();
    let name = id.rsplit('/').next().unwrap_or_default();
    let words = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let mut stem = words.collect::<Vec<_>>().join("-");
    stem.truncate(LONGEST - digits.len() - 1);
    format!("{}-{digits}", stem.trim_end_matches('-')).trim_start_matches('-').to_owned()
}
