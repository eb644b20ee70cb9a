//! The place of an attribute within a block.

use std::fmt;

/// One step into a value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    Attribute(&'static str),
    Index(usize),
    Key(String),
}

/// The steps from a block to one of its parts. The default is the block itself.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Path(Vec<Step>);

impl Path {
    /// A top-level attribute or block.
    pub fn to(name: impl Into<&'static str>) -> Self {
        Self::default().attribute(name)
    }

    pub fn attribute(&self, name: impl Into<&'static str>) -> Self {
        self.then(Step::Attribute(name.into()))
    }

    pub fn index(&self, index: usize) -> Self {
        self.then(Step::Index(index))
    }

    pub fn key(&self, key: &str) -> Self {
        self.then(Step::Key(key.to_owned()))
    }

    /// This path followed by `rest`.
    pub fn join(&self, rest: &Path) -> Self {
        Self([self.steps(), rest.steps()].concat())
    }

    pub fn steps(&self) -> &[Step] {
        &self.0
    }

    fn then(&self, step: Step) -> Self {
        Self(self.0.iter().cloned().chain([step]).collect())
    }
}

impl fmt::Display for Path {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().enumerate().try_for_each(|(position, step)| match step {
            Step::Attribute(name) if position == 0 => out.write_str(name),
            Step::Attribute(name) => write!(out, ".{name}"),
            Step::Index(index) => write!(out, "[{index}]"),
            Step::Key(key) => write!(out, "[{key:?}]"),
        })
    }
}
