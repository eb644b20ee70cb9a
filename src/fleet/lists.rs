//! Lists in messages.

use std::collections::BTreeMap;
use std::fmt::Display;

use super::spelling::start_of;

/// Names joined by commas. A fleet can have a thousand, so a long list is cut short.
pub fn some_of<T: Display>(names: impl IntoIterator<Item = T>) -> String {
    const MOST: usize = 50;
    let mut names = names.into_iter();
    let shown: Vec<_> = names.by_ref().take(MOST).map(|name| name.to_string()).collect();
    match names.count() {
        0 => shown.join(", "),
        more => format!("{}, and {more} more", shown.join(", ")),
    }
}

/// One item a line, indented so that the CLI does not wrap them. A long list is cut short.
pub fn listed<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    const MOST: usize = 20;
    const MOST_CHARACTERS: usize = 3600;
    let mut items = items.into_iter();
    let shown: Vec<_> = items.by_ref().take(MOST).map(|item| item.to_string()).collect();
    // Each gets a share, so that one long message hides neither the others nor the advice.
    let share = (MOST_CHARACTERS / shown.len().max(1)).max(600);
    let mut lines: Vec<_> =
        shown.iter().map(|item| format!("  - {}", start_of(item, share))).collect();
    lines.extend(Some(items.count()).filter(|more| *more > 0).map(|n| format!("  and {n} more")));
    lines.join("\n")
}

/// A line for each cause, with the members that it holds for.
pub fn by_cause<'a>(causes: impl IntoIterator<Item = (&'a String, impl ToString)>) -> String {
    let mut members = BTreeMap::<_, Vec<_>>::new();
    causes
        .into_iter()
        .for_each(|(name, why)| members.entry(why.to_string()).or_default().push(name));
    listed(members.into_iter().map(|(cause, names)| format!("{}: {cause}", some_of(names))))
}
