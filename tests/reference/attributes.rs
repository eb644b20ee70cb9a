//! What a type exports, as a tree in which no shape is spelled out twice.

use std::collections::HashMap;

use aksfleet::plugin::{Attribute, Block, Nesting, Presence, Shape};

use crate::catalog::Entry;
use crate::markdown::item;

/// A shape with more attributes than this is worth a trip to another page.
const MOST_REPEATED: usize = 25;

/// Remembers where each shape was last spelled out, across pages.
#[derive(Default)]
pub struct Exports(HashMap<String, Place>);

struct Place {
    page: String,
    owner: String,
    path: String,
}

impl Exports {
    pub fn render(&mut self, entry: &Entry, block: &Block) -> String {
        let mut exported = exported(block, "");
        exported.sort_by_key(|(_, attribute)| rank(attribute));
        let trees =
            exported.iter().map(|(path, attribute)| self.tree(entry, path, path, attribute));
        trees.collect::<Vec<_>>().join("\n")
    }

    fn tree(&mut self, entry: &Entry, name: &str, path: &str, attribute: &Attribute) -> String {
        let mut text = item(name, attribute);
        let Shape::Nested(nesting, inner) = &attribute.shape else { return text };
        let shape = format!("{inner:?}");
        match self.0.get(&shape) {
            Some(Place { page, path, .. }) if *page == entry.page() => {
                return format!("{text} Same attributes as `{path}`.");
            }
            Some(Place { page, owner, path }) if size(attribute) > MOST_REPEATED => {
                return format!("{text} See `{path}` of the [{owner}](../{page}#attributes).");
            }
            _ => {}
        }
        let owner = format!("`{}` {}", entry.name, entry.kind.title.to_lowercase());
        self.0.insert(shape, Place { page: entry.page(), owner, path: path.to_owned() });
        let step = if *nesting == Nesting::Single { "" } else { "[*]" };
        let mut children: Vec<_> = inner.iter().collect();
        children.sort_by_key(|child| rank(child));
        for child in children {
            let child =
                self.tree(entry, child.name, &format!("{path}{step}.{}", child.name), child);
            text += &format!("\n{child}").replace('\n', "\n  ");
        }
        text
    }
}

/// The read-only attributes of a block and of the blocks in it, by the expression that gets each.
fn exported<'a>(block: &'a Block, prefix: &str) -> Vec<(String, &'a Attribute)> {
    let own = block.attributes.iter().filter(|it| it.presence == Presence::Computed);
    let nested = block.blocks.iter().flat_map(|nested| {
        let step = match (nested.nesting, nested.max_items) {
            (Nesting::Single, _) => "",
            (Nesting::List, Some(1)) => "[0]",
            (Nesting::List | Nesting::Map, _) => "[*]",
        };
        exported(&nested.block, &format!("{prefix}{}{step}.", nested.name))
    });
    own.map(|it| (format!("{prefix}{}", it.name), it)).chain(nested).collect()
}

/// `id` comes first, and the largest tree last.
fn rank(attribute: &Attribute) -> (bool, usize) {
    (attribute.name != "id", size(attribute))
}

fn size(attribute: &Attribute) -> usize {
    match &attribute.shape {
        Shape::Typed(_) => 1,
        Shape::Nested(_, inner) => 1 + inner.iter().map(size).sum::<usize>(),
    }
}
