//! The root module: its files, and the graph of what they declare.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::ops::Range;
use std::rc::Rc;

use aksfleet::plugin::Value;
use hcl_edit::expr::{Expression, Traversal, TraversalOperator};
use hcl_edit::structure::{Block, BlockLabel};
use hcl_edit::visit::{Visit, visit_traversal};

use crate::unsupported;

/// The address of the provider's node.
pub const PROVIDER: &str = "provider";
/// The one resource type that is the CLI's own.
pub const TERRAFORM_DATA: &str = "terraform_data";

pub struct Module {
    /// The text of each file, by name.
    pub files: BTreeMap<String, String>,
    /// By address, such as `local.a`, `aksfleet_fleet.a` or `data.aksfleet_fleet.a`.
    pub nodes: BTreeMap<String, Node>,
    /// The id of each `import` block, by the address that it is for.
    pub imports: BTreeMap<String, Expression>,
}

pub struct Node {
    pub kind: Kind,
    /// The addresses that it refers to.
    pub references: BTreeSet<String>,
    file: Rc<str>,
}

pub enum Kind {
    Constant(Value),
    /// A local or an output.
    Expression(Expression),
    /// A variable's default.
    Variable(Expression),
    Provider(Block),
    /// A resource or a data source.
    Resource(Block),
}

impl Module {
    /// The module in the current folder.
    pub fn read() -> Self {
        let names = fs::read_dir(".").expect("list the module").flatten();
        let names = names.filter_map(|entry| entry.file_name().into_string().ok());
        let files = names.filter(|name| name.ends_with(".tf") || name.ends_with(".tf.json"));
        let read = |name: String| (name.clone(), fs::read_to_string(name).expect("read a file"));
        Self::parse(files.map(read).collect())
    }

    pub fn parse(files: BTreeMap<String, String>) -> Self {
        let mut module = Self { files, nodes: BTreeMap::new(), imports: BTreeMap::new() };
        let unconfigured = Kind::Provider(Block::new(hcl_edit::Ident::new(PROVIDER)));
        module.add(PROVIDER.to_owned(), unconfigured, &Rc::from(""));
        for (name, text) in module.files.clone() {
            let file = Rc::from(text);
            if name.ends_with(".json") {
                module.add_json(&file);
                continue;
            }
            let body = hcl_edit::parser::parse_body(&file).unwrap_or_else(|it| panic!("{it}"));
            body.into_blocks().for_each(|block| module.add_block(block, &file));
        }
        let declared: BTreeSet<_> = module.nodes.keys().cloned().collect();
        module.nodes.values_mut().for_each(|it| it.references.retain(|it| declared.contains(it)));
        module
    }

    /// All that a node refers to, however indirectly.
    pub fn ancestors(&self, address: &str) -> BTreeSet<String> {
        let parents = &self.nodes[address].references;
        parents.iter().flat_map(|parent| self.ancestors(parent)).chain(parents.clone()).collect()
    }

    /// The harness writes its locals and `required_providers` as JSON.
    fn add_json(&mut self, file: &Rc<str>) {
        let json: serde_json::Value = serde_json::from_str(file).expect("a JSON file");
        for (kind, body) in Value::from(&json).entries().filter(|(kind, _)| *kind != "terraform") {
            if kind != "locals" {
                unsupported(kind);
            }
            for (name, value) in body.entries() {
                self.add(format!("local.{name}"), Kind::Constant(value.clone()), file);
            }
        }
    }

    fn add_block(&mut self, block: Block, file: &Rc<str>) {
        let labels: Vec<_> = block.labels.iter().map(BlockLabel::as_str).collect();
        let name = labels.join(".");
        let argument = |key| match block.body.get_attribute(key) {
            Some(attribute) => attribute.value.clone(),
            None => Expression::null(),
        };
        let (address, kind) = match block.ident.as_str() {
            "resource" => (name, Kind::Resource(block)),
            "data" => (format!("data.{name}"), Kind::Resource(block)),
            "provider" if name == "aksfleet" => (PROVIDER.to_owned(), Kind::Provider(block)),
            "output" => (format!("output.{name}"), Kind::Expression(argument("value"))),
            "variable" => (format!("var.{name}"), Kind::Variable(argument("default"))),
            "import" => {
                self.imports.insert(argument("to").to_string().trim().to_owned(), argument("id"));
                return;
            }
            "locals" => {
                for local in block.body.into_attributes() {
                    let address = format!("local.{}", local.key.as_str());
                    self.add(address, Kind::Expression(local.value), file);
                }
                return;
            }
            other => unsupported(other),
        };
        self.add(address, kind, file);
    }

    fn add(&mut self, address: String, kind: Kind, file: &Rc<str>) {
        let mut references = References::default();
        match &kind {
            Kind::Constant(_) | Kind::Variable(_) => {}
            Kind::Expression(expression) => references.visit_expr(expression),
            Kind::Provider(block) | Kind::Resource(block) => references.visit_block(block),
        }
        if matches!(kind, Kind::Resource(_)) && type_name(&address) != TERRAFORM_DATA {
            references.0.insert(PROVIDER.to_owned());
        }
        let node = Node { kind, references: references.0, file: Rc::clone(file) };
        let is_new = self.nodes.insert(address.clone(), node).is_none();
        assert!(is_new || address == PROVIDER, "{address} is declared twice");
    }
}

impl Node {
    /// The whole lines of its file that `span` touches.
    pub fn lines(&self, span: Range<usize>) -> &str {
        let start = self.file[..span.start].rfind('\n').map_or(0, |newline| newline + 1);
        let end = self.file[span.end..].find('\n').map_or(self.file.len(), |it| span.end + it);
        &self.file[start..end]
    }
}

pub fn is_data(address: &str) -> bool {
    address.starts_with("data.")
}

/// The type of the resource or data source at an address.
pub fn type_name(address: &str) -> &str {
    address.split('.').nth(is_data(address).into()).expect("a type and a name")
}

/// The address that a traversal would start with, and how many of its operators that takes.
pub fn address_in(traversal: &Traversal) -> Option<(String, usize)> {
    let root = traversal.expr.as_variable()?.as_str();
    let length = if root == "data" { 2 } else { 1 };
    let mut address = root.to_owned();
    for operator in traversal.operators.get(..length)? {
        let TraversalOperator::GetAttr(name) = operator.value() else { return None };
        address = format!("{address}.{}", name.as_str());
    }
    Some((address, length))
}

#[derive(Default)]
struct References(BTreeSet<String>);

impl Visit for References {
    fn visit_traversal(&mut self, traversal: &Traversal) {
        self.0.extend(address_in(traversal).map(|(address, _)| address));
        visit_traversal(self, traversal);
    }
}
