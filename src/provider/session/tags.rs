//! `tags`, `tags_all`, and the provider's `default_tags` and `ignore_tags`.
//!
//! ARM compares tag names without case, and so does everything here.

use serde_json::Value as Json;

use crate::plugin::{Diagnostic, Path, Value};
use crate::provider::schema::formats::{AnyText, Length, Parsed};
use crate::provider::schema::{Attribute, Block, BlockDiagnostics, Field, TextMap, Texts};

pub const OWN: Attribute<TextMap> = Attribute::new("tags");
pub const ALL: Attribute<TextMap> = Attribute::new("tags_all");
const DEFAULTS: Attribute<TextMap> = Attribute::new("default_tags");
const IGNORED: Attribute<Block> = Attribute::new("ignore_tags");
const KEYS: Attribute<Texts> = Attribute::new("keys");
const KEY_PREFIXES: Attribute<Texts> = Attribute::new("key_prefixes");

const MOST_TAGS: u32 = 50;

const TAG_NAME: Parsed = Parsed {
    rule: "1 to 512 characters, with none of `<>%&\\?/` unless it begins with `hidden` or `link`",
    clean: |name| {
        let fits = (1..=512).contains(&name.chars().count());
        // Azure's own tags, such as `hidden-link:/subscriptions/…`, are exempt.
        let is_exempt = ["hidden", "link"].iter().any(|it| name.to_lowercase().starts_with(it));
        let is_plain = !name.contains(|c: char| "<>%&\\?/".contains(c) || c.is_control());
        match fits && (is_exempt || is_plain) {
            true => Ok(name.to_owned()),
            false => Err("A tag's name has 1 to 512 characters, and none of <>%&\\?/.".to_owned()),
        }
    },
};

/// The two fields of an object that has tags. It also needs the rule [`check`].
pub fn fields() -> [Field; 2] {
    let all = "`tags` on top of the provider's `default_tags`, without those in its `ignore_tags`.";
    [
        tag_map(OWN, "Azure tags.").arm("tags"),
        Field::map(ALL, AnyText, AnyText, all).arm("tags").derived(),
    ]
}

pub fn check(block: &Value, report: &mut BlockDiagnostics) {
    check_names(block, OWN, report);
}

fn check_names(block: &Value, field: Attribute<TextMap>, report: &mut BlockDiagnostics) {
    let names = field.value(block).entries().map(|(name, _)| name);
    report.refuse_repeats(
        names.map(|name| (Path::to(field).key(name), Some(name.to_lowercase()))),
        |name| format!("Two tags are named {name:?}, because Azure ignores letter case. Keep one."),
    );
}

fn tag_map(name: Attribute<TextMap>, description: &str) -> Field {
    Field::map(name, TAG_NAME, Length(0..=256), description).at_most(MOST_TAGS)
}

/// The provider's settings on tags. Any part may be unknown while planning.
pub struct TagPolicy {
    defaults: Value,
    ignored: Value,
}

impl TagPolicy {
    pub fn fields() -> [Field; 2] {
        let ignored = [
            Field::set(KEYS, Length(1..=512), "Whole names of tags.").null_when_unset(),
            Field::set(KEY_PREFIXES, Length(1..=512), "Beginnings of names of tags.")
                .null_when_unset(),
        ];
        [
            tag_map(DEFAULTS, "Tags for every fleet and namespace. Their own `tags` win.")
                .null_when_unset(),
            Field::block(
                IGNORED,
                "Tags that something else manages. They cause no diff, and writes keep them.",
                ignored,
            ),
        ]
    }

    pub fn check(config: &Value, report: &mut BlockDiagnostics) {
        check_names(config, DEFAULTS, report);
    }

    pub fn new(config: &Value) -> Self {
        let (defaults, ignored) = (DEFAULTS.value(config), IGNORED.of(config));
        Self { defaults: defaults.clone(), ignored: ignored.clone() }
    }

    /// Sets the `tags_all` that `tags` leads to.
    pub fn plan(&self, planned: &mut Value) -> Result<(), Diagnostic> {
        let tags = OWN.value(planned);
        if ![tags, &self.defaults, &self.ignored].iter().all(|it| it.is_wholly_known()) {
            ALL.set(planned, Value::Unknown);
            return Ok(());
        }
        let all = merged(&self.defaults, tags);
        let count = all.entries().count();
        if count > MOST_TAGS as usize {
            let why =
                format!("With default_tags there are {count} tags, and the limit is {MOST_TAGS}.");
            return Err(Diagnostic::error("Invalid tags", why).at(OWN));
        }
        ALL.set(planned, filtered(&all, |name, _| !self.ignores(name)));
        Ok(())
    }

    /// The tags to send. An ignored tag keeps its `live` value, and gets ours only if it has none.
    pub fn outgoing(&self, planned: &Value, live: &Json) -> Json {
        let kept = filtered(&Value::from(live), |name, _| self.ignores(name));
        Json::from(&merged(&merged(&self.defaults, OWN.value(planned)), &kept))
    }

    /// Sorts the live tags, which both fields of `state` hold, into `tags` and `tags_all`.
    pub fn sort(&self, state: &mut Value, prior: &Value) {
        let (prior_own, prior_all) = (OWN.value(prior), ALL.value(prior));
        let all =
            Value::object(ALL.value(state).entries().filter(|(name, _)| !self.ignores(name)).map(
                |(name, value)| {
                    (find(prior_all, name).map_or(name, |(spelling, _)| spelling), value.clone())
                },
            ));
        let own = filtered(&all, |name, value| {
            let was_default = find(prior_all, name).is_some();
            let is_default =
                find(&self.defaults, name).is_some_and(|(_, default)| default == value);
            find(prior_own, name).is_some() || !(was_default || is_default)
        });
        let unmanaged = filtered(prior_own, |name, _| self.ignores(name));
        let left_out = prior_own.entries().filter(|(_, value)| value.is_null());
        let own = left_out.chain(unmanaged.entries()).chain(own.entries());
        OWN.set(state, Value::object(own.map(|(name, value)| (name, value.clone()))));
        ALL.set(state, all);
    }

    fn ignores(&self, name: &str) -> bool {
        let name = name.to_lowercase();
        let listed = |list: Attribute<Texts>| {
            list.value(&self.ignored)
                .items()
                .iter()
                .filter_map(Value::as_str)
                .map(str::to_lowercase)
        };
        listed(KEYS).any(|key| key == name)
            || listed(KEY_PREFIXES).any(|prefix| name.starts_with(&prefix))
    }
}

fn find<'a>(tags: &'a Value, name: &str) -> Option<(&'a str, &'a Value)> {
    tags.entries()
        .find(|(other, value)| !value.is_null() && other.to_lowercase() == name.to_lowercase())
}

fn filtered(tags: &Value, keep: impl Fn(&str, &Value) -> bool) -> Value {
    let kept = tags.entries().filter(|(name, value)| !value.is_null() && keep(name, value));
    Value::object(kept.map(|(name, value)| (name, value.clone())))
}

fn merged(under: &Value, over: &Value) -> Value {
    let (under, over) =
        (filtered(under, |name, _| find(over, name).is_none()), filtered(over, |_, _| true));
    Value::object(under.entries().chain(over.entries()).map(|(name, value)| (name, value.clone())))
}
