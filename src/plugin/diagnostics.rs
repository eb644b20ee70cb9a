//! Errors and warnings, as the CLI shows them.

use super::Path;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    Error,
    Warning,
}

/// One message to the user. The CLI wraps the detail, except for lines that start with a space.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    pub severity: Severity,
    pub summary: String,
    pub detail: String,
    pub path: Path,
}

impl Diagnostic {
    pub fn error(summary: impl Into<String>, detail: impl Into<String>) -> Self {
        let (summary, detail) = (summary.into(), detail.into());
        Self { severity: Severity::Error, summary, detail, path: Path::default() }
    }

    pub fn warning(summary: impl Into<String>, detail: impl Into<String>) -> Self {
        Self { severity: Severity::Warning, ..Self::error(summary, detail) }
    }

    /// An error that no configuration should be able to cause.
    pub fn bug(detail: impl AsRef<str>) -> Self {
        let detail =
            format!("{}\n\nThis is a bug in the provider. Please report it.", detail.as_ref());
        Self::error("Internal error", detail)
    }

    /// Points the message at an attribute.
    pub fn at(self, path: impl Into<Path>) -> Self {
        Self { path: path.into(), ..self }
    }

    /// Adds a paragraph to the detail.
    pub fn and(self, paragraph: impl AsRef<str>) -> Self {
        Self { detail: format!("{}\n\n{}", self.detail, paragraph.as_ref()), ..self }
    }
}

/// The messages of one call.
pub type Diagnostics = Vec<Diagnostic>;
