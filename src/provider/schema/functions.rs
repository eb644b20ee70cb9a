//! The parameters and results that functions share.

use std::collections::BTreeMap;

use crate::plugin::{Diagnostic, FunctionError, Parameter, Type, Value};

pub fn text_parameter(name: &'static str, description: &'static str) -> Parameter {
    Parameter { name, description, ty: Type::String, allow_null: false, allow_unknown: false }
}

/// A parameter that takes whole resources, so that an unknown id in one does not hide the result.
pub fn open_parameter(name: &'static str, description: &'static str) -> Parameter {
    Parameter { name, description, ty: Type::Dynamic, allow_null: false, allow_unknown: true }
}

/// Reads one argument, and blames it for a refusal.
pub fn argument<T>(
    arguments: &[Value],
    position: u8,
    read: impl FnOnce(&Value) -> Result<T, String>,
) -> Result<T, FunctionError> {
    read(arguments.get(usize::from(position)).unwrap_or(&Value::Null)).map_err(|why| {
        let why = Diagnostic::error("", why).shortened().detail;
        FunctionError { text: why.trim_end_matches('.').to_owned(), argument: Some(position) }
    })
}

pub fn names_type() -> Type {
    Type::list(Type::String)
}

pub fn reasons_type() -> Type {
    Type::map(Type::String)
}

pub fn reasons(by_name: BTreeMap<String, String>) -> Value {
    Value::object(by_name.into_iter().map(|(name, reason)| (name, reason.into())))
}
