//! What a command printed, and assertions that show all of it when they fail.

use std::fmt;

use serde_json::Value;

/// The CLI says this on every command, because of how the tests hand it the provider.
const OVERRIDE_WARNING: &str = "Provider development overrides are in effect";

/// The result of a command. Its `Display` is the text to put in a failure message.
#[derive(Clone, Debug)]
pub struct Output {
    command: String,
    /// The exit code, unless a signal ended the command.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
    diagnostics: Vec<Diagnostic>,
    events: Vec<Value>,
}

impl Output {
    pub(crate) fn new(command: String, code: Option<i32>, stdout: String, stderr: String) -> Self {
        // `validate` and `show` print one document; the other commands print one event a line.
        let events: Vec<Value> = match serde_json::from_str(&stdout) {
            Ok(document) => vec![document],
            Err(_) => stdout.lines().filter_map(|line| serde_json::from_str(line).ok()).collect(),
        };
        let diagnostics = events.iter().flat_map(Diagnostic::all_in).collect();
        Self { command, code, stdout, stderr, diagnostics, events }
    }

    /// Whether it exited with 0.
    pub fn succeeded(&self) -> bool {
        self.code == Some(0)
    }

    /// Standard output as one JSON document.
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}\n{self}"))
    }

    /// The events of one type that a `-json` command printed, such as `action_progress`.
    pub fn events(&self, kind: &str) -> Vec<&Value> {
        self.events.iter().filter(|event| event["type"] == kind).collect()
    }

    /// The errors of a `-json` command.
    pub fn errors(&self) -> Vec<&Diagnostic> {
        self.diagnostics.iter().filter(|diagnostic| diagnostic.is_error).collect()
    }

    /// The warnings of a `-json` command.
    pub fn warnings(&self) -> Vec<&Diagnostic> {
        self.diagnostics.iter().filter(|diagnostic| !diagnostic.is_error).collect()
    }

    /// Whether `text` was printed on either stream, however its lines were wrapped.
    pub fn contains(&self, text: &str) -> bool {
        [&self.stdout, &self.stderr, &self.to_string()].iter().any(|all| has_words(all, text))
    }

    #[track_caller]
    pub fn assert_success(self) -> Self {
        assert!(self.succeeded(), "expected success\n{self}");
        self
    }

    #[track_caller]
    pub fn assert_failure(self) -> Self {
        assert!(!self.succeeded(), "expected failure\n{self}");
        assert!(!self.stderr.contains("panicked at"), "expected an error, not a panic\n{self}");
        self
    }

    #[track_caller]
    pub fn assert_contains(&self, text: &str) -> &Self {
        assert!(self.contains(text), "expected {text:?} in the output\n{self}");
        self
    }

    #[track_caller]
    pub fn assert_lacks(&self, text: &str) -> &Self {
        assert!(!self.contains(text), "expected no {text:?} in the output\n{self}");
        self
    }

    /// The first error whose summary or detail has `text`.
    #[track_caller]
    pub fn assert_error(&self, text: &str) -> &Diagnostic {
        self.assert_one(self.errors(), &format!("an error with {text:?}"), |it| it.contains(text))
    }

    /// The first error that has `text` and points at a source line that has `source`.
    #[track_caller]
    pub fn assert_error_on(&self, source: &str, text: &str) -> &Diagnostic {
        self.assert_one(self.errors(), &format!("an error with {text:?} on {source:?}"), |it| {
            it.contains(text) && has_words(&it.source, source)
        })
    }

    /// The first warning whose summary or detail has `text`.
    #[track_caller]
    pub fn assert_warning(&self, text: &str) -> &Diagnostic {
        let wanted = format!("a warning with {text:?}");
        self.assert_one(self.warnings(), &wanted, |it| it.contains(text))
    }

    #[track_caller]
    pub fn assert_error_count(&self, count: usize) -> &Self {
        assert_eq!(self.errors().len(), count, "the number of errors\n{self}");
        self
    }

    #[track_caller]
    pub fn assert_no_warnings(&self) -> &Self {
        assert!(self.warnings().is_empty(), "expected no warning\n{self}");
        self
    }

    #[track_caller]
    fn assert_one<'a>(
        &self,
        candidates: Vec<&'a Diagnostic>,
        wanted: &str,
        matches: impl Fn(&Diagnostic) -> bool,
    ) -> &'a Diagnostic {
        match candidates.into_iter().find(|candidate| matches(candidate)) {
            Some(found) => found,
            None => panic!("expected {wanted}\n{self}"),
        }
    }
}

impl fmt::Display for Output {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let code = self.code.map_or("none".to_owned(), |code| code.to_string());
        writeln!(f, "$ {} (exit code {code})", self.command)?;
        if self.events.is_empty() {
            f.write_str(&self.stdout)?;
        }
        for event in self.events.iter().filter(|event| event["type"] != "diagnostic") {
            if let Some(message) = event["@message"].as_str() {
                writeln!(f, "{message}")?;
            }
        }
        self.diagnostics.iter().try_for_each(|diagnostic| write!(f, "\n{diagnostic}"))?;
        f.write_str(&self.stderr)
    }
}

/// An error or a warning.
#[derive(Clone, Debug)]
pub struct Diagnostic {
    is_error: bool,
    pub summary: String,
    pub detail: String,
    /// The resource that it is about, or nothing.
    pub address: String,
    /// The configuration's lines that it points at, or nothing.
    pub source: String,
}

impl Diagnostic {
    fn all_in(event: &Value) -> impl Iterator<Item = Self> {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let listed = event["diagnostics"].as_array().into_iter().flatten();
        listed.chain(event.get("diagnostic")).filter(|it| it["summary"] != OVERRIDE_WARNING).map(
            move |it| Self {
                is_error: it["severity"] == "error",
                summary: text(&it["summary"]),
                detail: text(&it["detail"]),
                address: text(&it["address"]),
                source: text(&it["snippet"]["code"]),
            },
        )
    }

    /// Whether the summary or the detail has `text`, however it is spaced.
    pub fn contains(&self, text: &str) -> bool {
        has_words(&self.summary, text) || has_words(&self.detail, text)
    }

    /// Asserts that it also says `text`.
    #[track_caller]
    pub fn and(&self, text: &str) -> &Self {
        assert!(self.contains(text), "expected {text:?} in\n{self}");
        self
    }

    /// Asserts that it does not say `text`.
    #[track_caller]
    pub fn but_not(&self, text: &str) -> &Self {
        assert!(!self.contains(text), "expected no {text:?} in\n{self}");
        self
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}: {}", if self.is_error { "Error" } else { "Warning" }, self.summary)?;
        for (label, text) in [("with", &self.address), ("on", &self.source)] {
            if !text.is_empty() {
                writeln!(f, "  {label} {}", text.trim())?;
            }
        }
        writeln!(f, "{}", self.detail)
    }
}

/// `contains`, with every run of white space taken as one space.
fn has_words(all: &str, text: &str) -> bool {
    let squeeze = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    squeeze(all).contains(&squeeze(text))
}
