//! Errors and warnings, as the CLI shows them.

use super::Path;

/// In characters. A line may be one piece of outside text, and a detail may have many lines.
const LONGEST_SUMMARY: usize = 300;
const LONGEST_LINE: usize = 4000;
const LONGEST_ERROR: usize = 8000;
/// A warning may print a whole block to paste.
const LONGEST_WARNING: usize = 64_000;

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

    /// A warning whose detail is a list, unless that is empty.
    pub fn listing(summary: impl Into<String>, lines: String) -> Option<Self> {
        (!lines.is_empty()).then(|| Self::warning(summary, lines))
    }

    /// An error that no configuration should be able to cause.
    pub fn bug(detail: impl AsRef<str>) -> Self {
        let detail =
            format!("{}\n\nThis is a bug in the provider. Please report it.", detail.as_ref());
        Self::error("Internal error", detail)
    }

    /// The same message, for where it must not fail the call.
    pub fn into_warning(self) -> Self {
        Self { severity: Severity::Warning, ..self }
    }

    /// Points the message at an attribute.
    pub fn at(self, path: impl Into<Path>) -> Self {
        Self { path: path.into(), ..self }
    }

    /// Keeps the message printable and within the stated limits, whatever text it repeats.
    pub fn shortened(self) -> Self {
        let most = if self.severity == Severity::Error { LONGEST_ERROR } else { LONGEST_WARNING };
        let lines: Vec<_> = self.detail.split('\n').map(|it| shorten(it, LONGEST_LINE)).collect();
        let detail = shorten(&lines.join("\n"), most);
        Self { summary: shorten(&self.summary, LONGEST_SUMMARY), detail, ..self }
    }

    /// Adds a paragraph to the detail.
    pub fn and(self, paragraph: impl AsRef<str>) -> Self {
        Self { detail: format!("{}\n\n{}", self.detail, paragraph.as_ref()), ..self }
    }
}

/// The messages of one call.
pub type Diagnostics = Vec<Diagnostic>;

/// Cuts out the middle, since a message begins with the cause and ends with the advice.
fn shorten(text: &str, most: usize) -> String {
    const GAP: &str = " [...] ";
    // Outside text must not move the cursor or ring the bell.
    let text = &text.replace(|it: char| it.is_control() && !"\n\t".contains(it), "");
    let length = text.chars().count();
    if length <= most {
        return text.to_owned();
    }
    let tail = most / 4;
    let head = text.chars().take(most - tail - GAP.len());
    head.chain(GAP.chars()).chain(text.chars().skip(length - tail)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_message_keeps_its_cause_and_its_advice() {
        for (filler, most) in [("é", LONGEST_LINE + 20), ("é\n", LONGEST_ERROR)] {
            let long = format!("Cause {} end", filler.repeat(100_000));
            let short = Diagnostic::error(&long, &long).and("Advice.").shortened();
            assert_eq!(short.summary.chars().count(), LONGEST_SUMMARY);
            assert!(short.detail.chars().count() <= most);
            assert!(
                short.detail.starts_with("Cause é") && short.detail.ends_with("end\n\nAdvice.")
            );
        }
    }
}
