//! What users may write: a list of arguments, and then a section for each nested block.

use aksfleet::plugin::{Attribute, Block, NestedBlock, Nesting, Presence, Shape};

use crate::markdown::{anchor, item, paragraphs};

pub fn render(root: &Block) -> String {
    let mut sections = Vec::new();
    collect(root, "", &mut sections);
    let nested = sections.iter().map(|Section { paths, block }| {
        let heading = format!("### `{}`", paths[0]);
        let others: Vec<_> = paths[1..].iter().map(|path| format!("`{path}`")).collect();
        let shared =
            (!others.is_empty()).then(|| format!("The same holds for {}.", others.join(", ")));
        let start = [anchor(&anchor_id(&paths[0])), heading];
        paragraphs(start.into_iter().chain(shared).chain([list(block, &sections)]))
    });
    paragraphs([list(root, &sections)].into_iter().chain(nested))
}

/// All the blocks that take the same arguments.
struct Section<'a> {
    /// The shortest comes first, and names the section.
    paths: Vec<String>,
    block: &'a Block,
}

impl Section<'_> {
    fn covers(&self, other: &Block) -> bool {
        let contents = |block: &Block| format!("{:?}{:?}", block.attributes, block.blocks);
        contents(self.block) == contents(other)
    }
}

fn collect<'a>(parent: &'a Block, prefix: &str, sections: &mut Vec<Section<'a>>) {
    for NestedBlock { name, block, .. } in &parent.blocks {
        let path = format!("{prefix}{name}");
        if let Some(section) = sections.iter_mut().find(|section| section.covers(block)) {
            section.paths.push(path);
            section.paths.sort_by_key(String::len);
        } else {
            sections.push(Section { paths: vec![path.clone()], block });
            collect(block, &format!("{path}."), sections);
        }
    }
}

/// What is required comes first, and otherwise the order is that of the declaration.
fn list(block: &Block, sections: &[Section]) -> String {
    let arguments = block.attributes.iter().filter(|it| it.presence != Presence::Computed);
    let mut items: Vec<_> = arguments
        .map(|it| (it.presence == Presence::Required, argument(it)))
        .chain(block.blocks.iter().map(|it| (it.min_items > 0, block_item(it, sections))))
        .collect();
    items.sort_by_key(|(is_required, _)| !is_required);
    items.into_iter().map(|(_, line)| line).collect::<Vec<_>>().join("\n")
}

/// With the attributes of its objects, if it has any.
fn argument(attribute: &Attribute) -> String {
    let inner = if let Shape::Nested(_, inner) = &attribute.shape { &inner[..] } else { &[] };
    let lines = inner.iter().map(|it| format!("\n  {}", item(it.name, it)));
    item(attribute.name, attribute) + &String::from_iter(lines)
}

fn block_item(nested: &NestedBlock, sections: &[Section]) -> String {
    let NestedBlock { name, block, .. } = nested;
    let section = sections.iter().find(|section| section.covers(block)).expect("a section");
    let count = match (nested.nesting, nested.max_items) {
        (Nesting::Single, _) | (_, Some(1)) => "block".to_owned(),
        (_, Some(most)) => format!("up to {most} blocks"),
        (_, None) => "repeatable block".to_owned(),
    };
    let required = if nested.min_items > 0 { ", **required**" } else { "" };
    let id = anchor_id(&section.paths[0]);
    format!("- [`{name}`](#{id}) ({count}{required}) {}", block.description)
}

fn anchor_id(path: &str) -> String {
    format!("block-{}", path.replace('.', "-"))
}
