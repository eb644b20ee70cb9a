//! Prints diagnostics as the CLI's `-json` events, each with the lines that it points at.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::ops::Range;

use aksfleet::plugin::{Diagnostic, Severity, Step};
use hcl_edit::Span;
use hcl_edit::expr::{Expression, ObjectKey};
use hcl_edit::structure::Block;
use serde_json::json;

use crate::decode::name_of;
use crate::module::{Kind, Node};

#[derive(Default)]
pub struct Report {
    /// A block is validated more than once, and the CLI shows each message once.
    printed: RefCell<BTreeSet<String>>,
    has_failed: Cell<bool>,
    pub hides_warnings: Cell<bool>,
}

impl Report {
    /// Prints the diagnostics of one call. Gives `None` if one is an error.
    pub fn print(
        &self,
        address: &str,
        node: Option<&Node>,
        diagnostics: impl IntoIterator<Item = Diagnostic>,
    ) -> Option<()> {
        let mut outcome = Some(());
        for Diagnostic { severity, summary, detail, path } in diagnostics {
            if severity == Severity::Error {
                self.has_failed.set(true);
                outcome = None;
            } else if self.hides_warnings.get() {
                continue;
            }
            let source = node.and_then(|node| match &node.kind {
                Kind::Provider(block) | Kind::Resource(block) => {
                    Some(node.lines(locate(block, path.steps())?))
                }
                _ => None,
            });
            let diagnostic = json!({
                "severity": if severity == Severity::Error { "error" } else { "warning" },
                "summary": summary,
                "detail": detail,
                "address": address,
                "snippet": { "code": source },
            });
            let event = json!({ "type": "diagnostic", "diagnostic": diagnostic }).to_string();
            if self.printed.borrow_mut().insert(event.clone()) {
                println!("{event}");
            }
        }
        outcome
    }

    pub fn has_failed(&self) -> bool {
        self.has_failed.get()
    }
}

/// The part of a block that a path leads to, or else the head of the last block on the way.
fn locate(block: &Block, steps: &[Step]) -> Option<Range<usize>> {
    let Some((Step::Attribute(name), rest)) = steps.split_first() else {
        return block.ident.span();
    };
    if let Some(attribute) = block.body.get_attribute(name) {
        return match rest.first() {
            Some(step) => element(&attribute.value, step).or(attribute.key.span()),
            None => attribute.value.span(),
        };
    }
    let (index, rest) = match rest {
        [Step::Index(index), rest @ ..] => (*index, rest),
        _ => (0, rest),
    };
    let inner = block.body.blocks().filter(|it| name_of(it) == *name).nth(index);
    match inner.filter(|inner| !rest.is_empty() && !inner.has_ident("dynamic")) {
        Some(inner) => locate(inner, rest),
        None => block.ident.span(),
    }
}

fn element(collection: &Expression, step: &Step) -> Option<Range<usize>> {
    let name = match step {
        Step::Index(index) => return collection.as_array()?.get(*index)?.span(),
        Step::Key(key) => key.as_str(),
        Step::Attribute(name) => name,
    };
    let (_, value) = collection.as_object()?.iter().find(|(key, _)| match key {
        ObjectKey::Ident(key) => key.as_str() == name,
        ObjectKey::Expression(key) => key.as_str() == Some(name),
    })?;
    value.expr().span()
}
