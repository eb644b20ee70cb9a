//! Lists of members with their reasons, for messages.

use std::collections::BTreeMap;

use crate::fleet::lists::some_of;

const MOST_LINES: usize = 10;
/// No line is begun past this length, which leaves room for the advice that follows a list.
const MOST_BYTES: usize = 1500;

/// A line for each reason, with the members that it holds for.
pub fn reasons<'a>(by_member: impl IntoIterator<Item = (&'a String, &'a String)>) -> String {
    let mut by_reason = BTreeMap::<_, Vec<_>>::new();
    for (name, reason) in by_member {
        by_reason.entry(reason.trim_end_matches('.')).or_default().push(name);
    }
    let mut groups: Vec<_> = by_reason.into_iter().collect();
    groups.sort_by_key(|(_, names)| names.first().copied());
    let mut groups = groups.into_iter().peekable();
    let mut lines = Vec::new();
    // A reason that quotes a property can differ for each of a thousand members.
    while lines.len() < MOST_LINES
        && lines.iter().map(String::len).sum::<usize>() < MOST_BYTES
        && let Some((reason, names)) = groups.next()
    {
        lines.push(format!("- {}: {reason}.", some_of(names)));
    }
    if groups.peek().is_some() {
        lines.push(format!("- {}: for other reasons.", some_of(groups.flat_map(|(_, it)| it))));
    }
    lines.join("\n")
}

/// `1 cluster` or `3 clusters`.
pub fn clusters(count: usize) -> String {
    format!("{count} cluster{}", if count == 1 { "" } else { "s" })
}
