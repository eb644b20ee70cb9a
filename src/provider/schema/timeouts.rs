//! The `timeouts` block.

use std::time::Duration;

use jiff::SignedDuration;

use super::formats::Parsed;
use super::{Attribute, Field, Fields, Object};
use crate::plugin::Value;

/// The limit on one kind of operation, and its default.
#[derive(Clone, Copy)]
pub struct Timeout {
    operation: &'static str,
    default: SignedDuration,
}

pub const DURATION: Parsed = Parsed {
    rule: "a duration, such as `90s`, `45m` or `1h30m`",
    clean: |text| match duration(text) {
        Some(_) => Ok(text.to_owned()),
        None => Err(format!("{text:?} is not a positive duration, such as 90s, 45m or 36h.")),
    },
};

impl Timeout {
    pub const CREATE: Self = Self::new("create", SignedDuration::from_mins(60));
    pub const READ: Self = Self::new("read", SignedDuration::from_mins(5));
    pub const UPDATE: Self = Self::new("update", SignedDuration::from_mins(60));
    pub const DELETE: Self = Self::new("delete", SignedDuration::from_mins(60));
    pub const ALL: [Self; 4] = [Self::CREATE, Self::READ, Self::UPDATE, Self::DELETE];

    pub const BLOCK: Attribute<Object> = Attribute::new("timeouts");

    pub const fn new(operation: &'static str, default: SignedDuration) -> Self {
        Self { operation, default }
    }

    /// The `timeouts` block that sets these limits.
    pub fn block(limits: &[Self]) -> Field {
        let fields = limits.iter().map(|Self { operation, default }| {
            let description = format!("The limit on each {operation}. Defaults to `{default:#}`.");
            Field::text(*operation, DURATION, description)
        });
        Field::object(
            Self::BLOCK,
            "How long each operation may take, retries included.",
            Fields::new(fields),
        )
    }

    /// The limit on the same operation in `limits`, or else this one.
    pub fn among(self, limits: &[Self]) -> Self {
        limits.iter().copied().find(|limit| limit.operation == self.operation).unwrap_or(self)
    }

    /// This limit in a configuration or state.
    pub fn of(self, value: &Value) -> Duration {
        let set = value.get(Self::BLOCK.name).get(self.operation).as_str().and_then(duration);
        set.unwrap_or(self.default.unsigned_abs())
    }
}

pub fn duration(text: &str) -> Option<Duration> {
    let duration: SignedDuration = text.trim().to_lowercase().parse().ok()?;
    duration.is_positive().then(|| duration.unsigned_abs())
}

#[cfg(test)]
mod tests {
    use super::duration;

    #[test]
    fn reads_durations_as_go_writes_them() {
        let millis = |text| duration(text).map(|duration| duration.as_millis());
        assert_eq!(millis("1h30m"), Some(5_400_000));
        assert_eq!(millis("1.5H"), Some(5_400_000));
        assert_eq!(millis("300ms"), Some(300));
        assert_eq!(["30", "0s", "-5m", "", "soon"].map(millis), [None; 5]);
    }
}
