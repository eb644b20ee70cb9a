//! Evaluates HCL expressions. Whatever depends on an unknown value is unknown.

use std::cell::RefCell;
use std::collections::BTreeMap;

use aksfleet::plugin::{Type, Value};
use hcl_edit::Decorated;
use hcl_edit::expr::{
    BinaryOperator, Expression, ForExpr, ObjectKey, Traversal, TraversalOperator, UnaryOperator,
};
use hcl_edit::template::{Element, Template};

use crate::decode::convert;
use crate::module::address_in;
use crate::{functions, unsupported};

/// What an expression can refer to.
#[derive(Clone)]
pub struct Scope<'a> {
    /// The value of each node that has been visited, by address.
    nodes: &'a RefCell<BTreeMap<String, Value>>,
    /// `each`, `count`, and the variables of `for` and `dynamic`.
    variables: BTreeMap<String, Value>,
}

impl<'a> Scope<'a> {
    pub fn new(nodes: &'a RefCell<BTreeMap<String, Value>>) -> Self {
        Self { nodes, variables: BTreeMap::new() }
    }

    pub fn with(&self, name: &str, value: Value) -> Self {
        let mut inner = self.clone();
        inner.variables.insert(name.to_owned(), value);
        inner
    }

    /// With `name.key` and `name.value`, as in `for_each`.
    pub fn with_entry(&self, name: &str, (key, value): (Value, Value)) -> Self {
        self.with(name, Value::object([("key", key), ("value", value)]))
    }

    pub fn evaluate(&self, expression: &Expression) -> Value {
        match expression {
            Expression::Null(_) => Value::Null,
            Expression::Bool(flag) => Value::Bool(*flag.value()),
            Expression::Number(number) => Value::number(number.value().to_string()),
            Expression::String(text) => text.as_str().into(),
            Expression::Array(items) => Value::list(items.iter().map(|it| self.evaluate(it))),
            Expression::Object(entries) => object(entries.iter().map(|(key, value)| {
                let key = match key {
                    ObjectKey::Ident(name) => name.as_str().into(),
                    ObjectKey::Expression(key) => self.evaluate(key),
                };
                (key, self.evaluate(value.expr()))
            })),
            Expression::StringTemplate(template) => self.template(template),
            Expression::HeredocTemplate(heredoc) => self.template(&heredoc.template),
            Expression::Parenthesis(inner) => self.evaluate(inner.inner()),
            Expression::Variable(name) => {
                self.variables.get(name.as_str()).unwrap_or_else(|| unsupported(expression)).clone()
            }
            Expression::Conditional(choice) => match self.evaluate(&choice.cond_expr) {
                Value::Unknown => Value::Unknown,
                Value::Bool(true) => self.evaluate(&choice.true_expr),
                Value::Bool(false) => self.evaluate(&choice.false_expr),
                _ => unsupported(expression),
            },
            Expression::FuncCall(call) if !call.name.is_namespaced() => {
                let arguments: Vec<_> = call.args.iter().map(|it| self.evaluate(it)).collect();
                functions::call(call.name.name.as_str(), &arguments)
                    .unwrap_or_else(|| unsupported(expression))
            }
            Expression::FuncCall(_) => unsupported(expression),
            Expression::Traversal(traversal) => {
                self.traversal(traversal).unwrap_or_else(|| unsupported(expression))
            }
            Expression::UnaryOp(unary) => match (*unary.operator, self.evaluate(&unary.expr)) {
                (_, Value::Unknown) => Value::Unknown,
                (UnaryOperator::Not, Value::Bool(flag)) => Value::Bool(!flag),
                (UnaryOperator::Neg, Value::Int(number)) => Value::Int(-number),
                _ => unsupported(expression),
            },
            Expression::BinaryOp(binary) => {
                let [left, right] =
                    [&binary.lhs_expr, &binary.rhs_expr].map(|it| self.evaluate(it));
                operate(*binary.operator, left, right).unwrap_or_else(|| unsupported(expression))
            }
            Expression::ForExpr(each) => self.for_expression(each),
        }
    }

    fn template(&self, template: &Template) -> Value {
        let parts = template.iter().map(|element| match element {
            Element::Literal(text) => text.as_str().into(),
            Element::Interpolation(part) => self.evaluate(&part.expr),
            Element::Directive(_) => unsupported(template),
        });
        parts.map(|part| text(&part)).collect::<Option<String>>().map_or(Value::Unknown, Into::into)
    }

    fn traversal(&self, traversal: &Traversal) -> Option<Value> {
        let node = address_in(traversal).and_then(|(address, length)| {
            Some((self.nodes.borrow().get(&address)?.clone(), length))
        });
        let (root, length) = node.unwrap_or_else(|| (self.evaluate(&traversal.expr), 0));
        self.follow(&root, &traversal.operators[length..])
    }

    fn follow(&self, value: &Value, operators: &[Decorated<TraversalOperator>]) -> Option<Value> {
        let Some((first, rest)) = operators.split_first() else { return Some(value.clone()) };
        let key = match first.value() {
            _ if value.is_unknown() => Value::Unknown,
            TraversalOperator::GetAttr(name) => name.as_str().into(),
            TraversalOperator::Index(key) => self.evaluate(key),
            TraversalOperator::FullSplat(_) => {
                let items = value.items().iter().map(|item| self.follow(item, rest));
                return items.collect::<Option<_>>().map(Value::List);
            }
            _ => return None,
        };
        match (value, &key) {
            (_, Value::Unknown) => Some(Value::Unknown),
            (Value::List(items), Value::Int(index)) => {
                self.follow(items.get(*index as usize)?, rest)
            }
            (Value::Map(entries), _) => self.follow(entries.get(&text(&key)?)?, rest),
            _ => None,
        }
    }

    fn for_expression(&self, each: &ForExpr) -> Value {
        assert!(!each.grouping, "grouping needs a real CLI");
        let Some(entries) = entries(self.evaluate(&each.intro.collection_expr)) else {
            return Value::Unknown;
        };
        let mut kept = Vec::new();
        for (key, value) in entries {
            let mut scope = self.with(each.intro.value_var.as_str(), value);
            if let Some(name) = &each.intro.key_var {
                scope = scope.with(name.as_str(), key);
            }
            match each.cond.as_ref().map(|condition| scope.evaluate(&condition.expr)) {
                Some(Value::Unknown) => return Value::Unknown,
                Some(Value::Bool(false)) => {}
                _ => kept.push(scope),
            }
        }
        let values = kept.iter().map(|scope| scope.evaluate(&each.value_expr));
        match &each.key_expr {
            Some(key) => object(kept.iter().map(|scope| scope.evaluate(key)).zip(values)),
            None => Value::list(values),
        }
    }
}

/// The keys or indexes of a collection with their values, unless it is unknown.
pub fn entries(collection: Value) -> Option<Vec<(Value, Value)>> {
    match collection {
        Value::Unknown => None,
        Value::List(items) => Some((0..).map(Value::Int).zip(items).collect()),
        Value::Map(entries) => Some(entries.into_iter().map(|(k, v)| (k.into(), v)).collect()),
        other => unsupported(format!("for_each = {other:?}")),
    }
}

/// A string, number or flag as text, unless it is unknown.
pub fn text(value: &Value) -> Option<String> {
    assert!(!value.is_null(), "null is no text");
    convert(value, &Type::String).as_str().map(str::to_owned)
}

fn object(entries: impl Iterator<Item = (Value, Value)>) -> Value {
    let named: Option<_> = entries.map(|(key, value)| Some((text(&key)?, value))).collect();
    named.map_or(Value::Unknown, Value::Map)
}

fn operate(operator: BinaryOperator, left: Value, right: Value) -> Option<Value> {
    use BinaryOperator::*;
    use Value::{Bool, Int};

    Some(match (operator, &left, &right) {
        _ if !left.is_wholly_known() || !right.is_wholly_known() => Value::Unknown,
        (Eq, ..) => Bool(left == right),
        (NotEq, ..) => Bool(left != right),
        (And, Bool(a), Bool(b)) => Bool(*a && *b),
        (Or, Bool(a), Bool(b)) => Bool(*a || *b),
        (Less, Int(a), Int(b)) => Bool(a < b),
        (Greater, Int(a), Int(b)) => Bool(a > b),
        (Plus, Int(a), Int(b)) => Int(a + b),
        (Minus, Int(a), Int(b)) => Int(a - b),
        (Mod, Int(a), Int(b)) => Int(a % b),
        _ => return None,
    })
}
