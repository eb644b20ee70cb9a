//! The test that every type of ARM object gets.

use serde_json::Value;

use crate::{Action, Cloud, Workspace};

/// A resource with its fields set, and the edits to try on it.
///
/// Each edit gets a copy of the resource to itself, so one run of the CLI tries them all.
pub struct Subject<'a> {
    pub resource_type: &'a str,
    /// The path that lists such objects, such as `members`.
    pub collection: &'a str,
    /// All but the `name`, for which `NAME` stands.
    pub body: &'a str,
    /// What ARM must hold for `body`. It may hold more keys.
    pub stored: Value,
    pub edits: &'a [Edit<'a>],
}

/// A change to a [`Subject`]'s body, and what ARM must hold after it.
pub struct Edit<'a> {
    from: &'a str,
    to: &'a str,
    pointer: String,
    stored: Value,
    action: Action,
}

/// An edit in place, after which ARM has `stored` at a JSON pointer.
pub fn change<'a>(from: &'a str, to: &'a str, pointer: &str, stored: impl Into<Value>) -> Edit<'a> {
    Edit { from, to, pointer: pointer.to_owned(), stored: stored.into(), action: Action::Update }
}

/// The removal of `text`, after which ARM has nothing at a JSON pointer.
pub fn remove<'a>(text: &'a str, pointer: &str) -> Edit<'a> {
    change(text, "", pointer, Value::Null)
}

impl Edit<'_> {
    /// The edit needs a new object.
    pub fn replaces(self) -> Self {
        Self { action: Action::Replace, ..self }
    }
}

impl Subject<'_> {
    /// Creates, imports, edits, undoes each edit as an outside change, and destroys.
    pub fn assert_lifecycle(&self, cloud: &Cloud, tf: &Workspace) {
        let copies: Vec<_> = (self.edits.iter().enumerate())
            .map(|(index, edit)| Copy::new(self, cloud, index, edit))
            .collect();
        let addresses: Vec<_> = copies.iter().map(|copy| copy.address.as_str()).collect();
        let actions: Vec<_> = copies.iter().map(|it| (&*it.address, it.edit.action)).collect();
        let original: String = copies.iter().map(|copy| copy.block(self.body)).collect();
        let assert_original = || {
            copies.iter().for_each(|copy| assert_holds(&cloud.get(&copy.path), &self.stored));
        };

        tf.config(&original).converge();
        assert_original();
        tf.assert_imports(&addresses);
        let state_before_edits = tf.state();

        tf.config(&copies.iter().map(|copy| copy.edited(self.body)).collect::<String>());
        tf.plan().assert_changes(&actions).apply();
        for Copy { path, edit, .. } in &copies {
            let stored = cloud.get(path).pointer(&edit.pointer).cloned().unwrap_or_default();
            assert!(holds(&stored, &edit.stored), "after editing {:?}: {stored}", edit.from);
        }
        tf.assert_no_changes();

        // To the earlier state, each edit is a change that someone made outside.
        tf.set_state(&state_before_edits).config(&original).plan().assert_changes(&actions).apply();
        assert_original();

        cloud.delete(&copies[0].path);
        // A deleted run stays in state, since a create would set off whatever starts it.
        let remake = if self.collection == "updateRuns" { Action::Update } else { Action::Create };
        tf.plan().assert_changes(&[(addresses[0], remake)]);
        tf.destroy();
        copies.iter().for_each(|copy| assert_eq!(cloud.get_opt(&copy.path), None));
    }
}

struct Copy<'a> {
    name: String,
    address: String,
    path: String,
    edit: &'a Edit<'a>,
}

impl<'a> Copy<'a> {
    fn new(subject: &Subject, cloud: &Cloud, index: usize, edit: &'a Edit) -> Self {
        let name = format!("{}-{index}", cloud.fleet_name);
        let address = format!("{}.edit_{index}", subject.resource_type);
        Self { path: format!("{}/{name}", subject.collection), name, address, edit }
    }

    fn block(&self, body: &str) -> String {
        let (labels, name) = (self.address.replace('.', "\" \""), &self.name);
        format!("resource \"{labels}\" {{\nname = {name:?}\n{}\n}}\n", body.replace("NAME", name))
    }

    fn edited(&self, body: &str) -> String {
        let Edit { from, to, .. } = self.edit;
        assert_eq!(body.matches(from).count(), 1, "{from:?} must occur once in\n{body}");
        self.block(&body.replace(from, to))
    }
}

/// Asserts that `actual` is `expected`, apart from any further keys in its objects.
#[track_caller]
pub fn assert_holds(actual: &Value, expected: &Value) {
    assert!(holds(actual, expected), "expected {expected:#}\nwithin {actual:#}");
}

fn holds(actual: &Value, expected: &Value) -> bool {
    match (actual, expected) {
        (Value::Object(_), Value::Object(entries)) => {
            entries.iter().all(|(key, part)| holds(&actual[key], part))
        }
        (Value::Array(items), Value::Array(wanted)) => {
            items.len() == wanted.len() && items.iter().zip(wanted).all(|(a, b)| holds(a, b))
        }
        _ => actual == expected,
    }
}
