//! Offline checks of a configuration, and its clean form.

use std::collections::BTreeSet;

use super::field::{Kind, Role, present};
use super::schema::whole_number;
use super::{Field, Fields};
use crate::plugin::{Block, Configurable, Diagnostic, Diagnostics, Path, Severity, Step, Value};
use crate::provider::schema::formats::Format;

/// A check of one block as a whole.
///
/// It sees the clean form: defaults filled in, texts in their canonical spelling, and unknown in
/// place of any value that was already refused. It must pass whatever it cannot know.
pub type Rule = fn(&Value, &mut BlockDiagnostics);

/// Anything whose configuration is described by [`Fields`].
pub trait Declared: Send + Sync {
    /// What it is for, in Markdown.
    fn description(&self) -> String;

    fn fields(&self) -> &Fields;
}

impl<T: Declared> Configurable for T {
    fn schema(&self) -> Block {
        self.fields().schema(self.description())
    }

    fn validate(&self, config: &Value, report: &mut Diagnostics) {
        self.fields().check(config, &mut BlockDiagnostics { block: Path::default(), report });
    }
}

/// Collects what is wrong with one block. Paths start at that block.
pub struct BlockDiagnostics<'a> {
    block: Path,
    report: &'a mut Diagnostics,
}

impl BlockDiagnostics<'_> {
    /// Reports an error. `why` is one or more sentences that say what is allowed.
    ///
    /// OpenTofu cannot point at one of several blocks, so `at` should name something inside it.
    pub fn refuse(&mut self, at: impl Into<Path>, why: impl Into<String>) {
        let path = self.block.join(&at.into());
        let name = path.steps().iter().rev().find_map(|step| match step {
            Step::Attribute(name) => Some(*name),
            _ => None,
        });
        let summary = format!("Invalid {}", name.unwrap_or("configuration"));
        self.report.push(Diagnostic::error(summary, why).at(path));
    }

    pub fn warn(&mut self, at: impl Into<Path>, summary: &str, detail: impl Into<String>) {
        self.report.push(Diagnostic::warning(summary, detail).at(self.block.join(&at.into())));
    }

    /// Refuses each item whose key an earlier item has. An item with no key passes.
    pub fn refuse_repeats<K: Ord>(
        &mut self,
        items: impl IntoIterator<Item = (Path, Option<K>)>,
        why: impl Fn(&K) -> String,
    ) {
        let mut seen = BTreeSet::new();
        for (path, key) in items {
            match key {
                Some(key) if seen.contains(&key) => self.refuse(path, why(&key)),
                key => seen.extend(key),
            }
        }
    }

    fn within(&mut self, path: &Path) -> BlockDiagnostics<'_> {
        BlockDiagnostics { block: self.block.join(path), report: self.report }
    }
}

impl Fields {
    /// Reports all that is wrong with a block, and returns the form that a [`Rule`] sees.
    fn check(&self, config: &Value, report: &mut BlockDiagnostics) -> Value {
        let clean = self.map(|field| {
            let earlier = report.report.len();
            let clean = field.check(config.get(field.name), report);
            let own = report.report.iter_mut().skip(earlier).filter(|_| field.checked_when_new);
            for error in own.filter(|it| it.severity == Severity::Error) {
                error.severity = Severity::Warning;
                error.detail += " The plan fails, unless Azure has stored this already.";
            }
            clean
        });
        self.rules.iter().for_each(|rule| rule(&clean, report));
        clean
    }

    /// The errors in the fields that are [`Field::checked_when_new`], apart from those that `prior`
    /// has too.
    pub fn new_refusals(&self, config: &Value, prior: &Value) -> Diagnostics {
        let [mut new, stored] = [config, prior].map(|value| {
            let mut errors = Diagnostics::new();
            let report = &mut BlockDiagnostics { block: Path::default(), report: &mut errors };
            for field in self.iter().filter(|field| field.checked_when_new) {
                field.check(value.get(field.name), report);
            }
            errors.retain(|it| it.severity == Severity::Error);
            errors
        });
        for stored in stored {
            let same = new
                .iter()
                .position(|it| (&it.summary, &it.detail) == (&stored.summary, &stored.detail));
            same.map(|index| new.remove(index));
        }
        new
    }

    /// A block with its defaults filled in and its texts in canonical spelling. A text that we
    /// would refuse is kept, because a newer service may have given it.
    pub fn clean(&self, value: &Value) -> Value {
        self.map(|field| field.clean(value.get(field.name)))
    }

    /// An object with a value for each field.
    pub(super) fn map(&self, mut value_of: impl FnMut(&Field) -> Value) -> Value {
        Value::object(self.iter().map(|field| (field.name, value_of(field))))
    }
}

impl Field {
    fn check(&self, config: &Value, report: &mut BlockDiagnostics) -> Value {
        if !config.is_set() || matches!(self.role, Role::Computed | Role::Derived) {
            return self.clean(config);
        }
        let path = Path::to(self.name);
        if let Some(why) = self.wrong_size(config) {
            return refused(report, path, why);
        }
        match (&self.kind, config) {
            (Kind::Text(format), _) => check_text(&**format, config, path, report),
            (Kind::Int(range), Value::Int(number)) if range.contains(number) => config.clone(),
            (Kind::Int(range), _) => {
                let number = super::hcl::expression(config);
                refused(report, path, format!("{number} is not {}.", whole_number(range)))
            }
            (Kind::Number | Kind::Flag | Kind::Grouped, _) => config.clone(),
            (Kind::List(format), _) => {
                Value::list(
                    config.items().iter().enumerate().map(|(index, item)| {
                        check_text(&**format, item, path.index(index), report)
                    }),
                )
            }
            // An item of a set has no path of its own.
            (Kind::Set(format), _) => Value::list(
                config.items().iter().map(|item| check_text(&**format, item, path.clone(), report)),
            ),
            (Kind::Map { keys, values }, _) => {
                Value::object(present(config).map(|(key, value)| {
                    check_text(&**keys, &key.into(), path.key(key), report);
                    (key, check_text(&**values, value, path.key(key), report))
                }))
            }
            (Kind::Nested(count, inner), _) => count.map(config, |slot, object| {
                inner.check(object, &mut report.within(&count.path(self, slot)))
            }),
        }
    }

    fn wrong_size(&self, config: &Value) -> Option<String> {
        if self.never_empty && config.is_empty() {
            return Some(format!("{} may not be empty. Give at least one entry.", self.name));
        }
        let size = match self.kind {
            Kind::Map { .. } => present(config).count(),
            _ => config.items().len(),
        };
        let most = self.max_items.filter(|most| size > *most as usize)?;
        Some(format!("{} has {size} entries, and the limit is {most}.", self.name))
    }

    pub(super) fn clean(&self, value: &Value) -> Value {
        let clean = |format: &dyn Format, value: &Value| {
            value
                .as_str()
                .and_then(|text| format.clean(text).ok())
                .map_or(value.clone(), Value::from)
        };
        match (&self.kind, value) {
            (_, Value::Null) => self.absent(),
            (Kind::Text(format), _) => clean(&**format, value),
            (Kind::List(format) | Kind::Set(format), Value::List(items)) => {
                Value::list(items.iter().map(|item| clean(&**format, item)))
            }
            (Kind::Map { values, .. }, Value::Map(_)) => {
                Value::object(present(value).map(|(key, item)| (key, clean(&**values, item))))
            }
            (Kind::Nested(count, inner), _) => count.map(value, |_, object| inner.clean(object)),
            _ => value.clone(),
        }
    }
}

fn check_text(
    format: &dyn Format,
    value: &Value,
    path: Path,
    report: &mut BlockDiagnostics,
) -> Value {
    match value {
        Value::Null => refused(report, path, "An entry is null. Leave it out instead.".into()),
        Value::String(text) => {
            format.clean(text).map_or_else(|why| refused(report, path, why), Value::from)
        }
        _ => value.clone(),
    }
}

fn refused(report: &mut BlockDiagnostics, path: Path, why: String) -> Value {
    report.refuse(path, why);
    Value::Unknown
}
