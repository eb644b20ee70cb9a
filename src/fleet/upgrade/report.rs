//! An upgrade or a release as Markdown, for a pull request or a job summary.

use std::collections::{BTreeMap, BTreeSet};

use super::{MemberState, Tally};
use crate::fleet::rollout::{Position, Timing};

/// A comment on a pull request has a limit, and a fleet can have a thousand members.
const MOST_MEMBERS: usize = 50;

/// How a line of `changes` begins whose member is left out.
pub const SKIPPED: &str = "skipped: ";
/// The line of a member that a release takes the objects off.
pub const REMOVED: &str = "loses the objects, after the last stage";
const FAILED: &str = "failed: ";

#[derive(Default)]
pub struct Report {
    pub name: String,
    pub is_release: bool,
    pub targets: Vec<String>,
    /// By member, the line that the plan showed.
    pub changes: BTreeMap<String, String>,
    /// Each stage's name, and how many clusters the request upgrades in it.
    pub stages: Vec<(String, i64)>,
    pub gates: Vec<Gate>,
    /// `None` in the report of a plan.
    pub progress: Option<Progress>,
}

#[derive(PartialEq)]
pub struct Gate {
    pub position: Position,
    pub display_name: Option<String>,
    /// `Approval` or `ScheduledStart`.
    pub kind: String,
}

#[derive(Default)]
pub struct Progress {
    pub state: String,
    pub waiting_for: Option<String>,
    pub pending_gates: Vec<Gate>,
    pub members: BTreeMap<String, Member>,
    pub behind: BTreeSet<String>,
    pub estimated_end: Option<String>,
    /// Each check's gate, verdict and sentence.
    pub health: Vec<[String; 3]>,
    /// Each passed gate's target, place, time and opener.
    pub approvals: Vec<[String; 4]>,
}

pub struct Member {
    /// `None` if the plan has left it out.
    pub stage: Option<String>,
    pub state: MemberState,
    pub reason: Option<String>,
}

impl Report {
    pub fn markdown(&self) -> String {
        let state = self.progress.as_ref().map_or("Planned", |progress| &progress.state);
        let noun = if self.is_release { "Release" } else { "Upgrade" };
        let mut parts = vec![format!("## {noun} {}: {}", escaped(&self.name), escaped(state))];
        parts.push(match self.targets.is_empty() {
            true if self.is_release => "Nothing is released.".to_owned(),
            true => "No cluster is upgraded.".to_owned(),
            false if self.is_release => {
                format!("It releases {}.", escaped(&self.targets.join(", ")))
            }
            false => format!("Its runs, in turn: {}.", escaped(&self.targets.join(", "))),
        });
        parts.extend(self.progress.iter().filter_map(|it| it.waiting_for.as_deref()).map(escaped));
        let end = self.progress.iter().filter_map(|it| it.estimated_end.as_deref());
        parts.extend(end.map(|end| {
            format!(
                "It should end at about {}, plus any wait for a person or a window.",
                escaped(end)
            )
        }));
        parts.push(self.stage_table());
        if let Some(Progress { health, approvals, .. }) = &self.progress {
            parts.push(table(
                &["Health check", "Verdict", "Detail"],
                health.iter().map(|it| it.to_vec()).collect(),
            ));
            parts.push(table(
                &["Target", "Gate passed", "When", "Opened by"],
                approvals.iter().map(|it| it.to_vec()).collect(),
            ));
        }
        parts.extend([self.attention(), self.chart()]);
        parts.retain(|part| !part.is_empty());
        parts.join("\n\n") + "\n"
    }

    fn stage_table(&self) -> String {
        let mut heads = vec!["Stage", "Clusters"];
        heads.extend(self.progress.iter().map(|_| "Progress"));
        let mut tallies = BTreeMap::<_, Tally>::new();
        for member in self.progress.iter().flat_map(|it| it.members.values()) {
            tallies.entry(member.stage.as_ref()).or_default().add(member.state);
        }
        let row = |(stage, clusters): &(String, i64)| {
            let tally = tallies.get(&Some(stage)).copied().unwrap_or_default();
            let progress = self.progress.iter().map(|_| tally.to_string());
            [stage.clone(), clusters.to_string()].into_iter().chain(progress).collect()
        };
        table(&heads, self.stages.iter().map(row).collect())
    }

    fn attention(&self) -> String {
        let left_out =
            self.changes.iter().filter(|(_, line)| line.starts_with(SKIPPED) || *line == REMOVED);
        let mut reasons: BTreeMap<_, _> =
            left_out.map(|(name, line)| (name, line.clone())).collect();
        if let Some(progress) = &self.progress {
            for (name, Member { state, reason, .. }) in &progress.members {
                let reason = reason.as_deref().unwrap_or("no reason was given");
                match state {
                    MemberState::Failed => reasons.insert(name, format!("{FAILED}{reason}")),
                    MemberState::Skipped => reasons.insert(name, format!("{SKIPPED}{reason}")),
                    _ => None,
                };
            }
            let is_left =
                |name: &&String| progress.state == "Completed" || !self.changes.contains_key(*name);
            for name in progress.behind.iter().filter(is_left) {
                reasons.entry(name).or_insert_with(|| "left behind".to_owned());
            }
        }
        let more = reasons.len().saturating_sub(MOST_MEMBERS);
        let mut rows: Vec<_> =
            reasons.into_iter().map(|(name, why)| vec![name.clone(), why]).collect();
        rows.sort_by_key(|row| !row[1].starts_with(FAILED));
        rows.truncate(MOST_MEMBERS);
        rows.extend((more > 0).then(|| vec![format!("and {more} more"), String::new()]));
        table(&["Needs attention", "Why"], rows)
    }

    fn chart(&self) -> String {
        let mut nodes = Vec::new();
        for (stage, count) in &self.stages {
            let gates = |timing| {
                let here = self
                    .gates
                    .iter()
                    .filter(move |it| it.position.stage == *stage && it.position.timing == timing);
                here.map(|gate| self.gate_node(gate))
            };
            let mut before: Vec<_> = gates(Timing::Before).collect();
            let plural = if *count == 1 { "" } else { "s" };
            before.push(format!("[\"{}<br>{count} cluster{plural}\"]", label(stage)));
            nodes.extend(before.into_iter().chain(gates(Timing::After)));
        }
        let lines = nodes.iter().enumerate().map(|(index, node)| match index.checked_sub(1) {
            Some(previous) => format!("  n{previous} --> n{index}{node}\n"),
            None => format!("  n0{node}\n"),
        });
        match nodes.is_empty() {
            true => String::new(),
            false => format!("```mermaid\nflowchart LR\n{}```", String::from_iter(lines)),
        }
    }

    fn gate_node(&self, gate: &Gate) -> String {
        let mut lines = vec![label(gate.display_name.as_ref().unwrap_or(&gate.kind))];
        lines.extend(gate.position.group.iter().map(|group| format!("group {}", label(group))));
        if self.progress.as_ref().is_some_and(|it| it.pending_gates.contains(gate)) {
            lines.push("<b>waiting</b>".to_owned());
        }
        format!("{{{{\"{}\"}}}}", lines.join("<br>"))
    }
}

fn table(heads: &[&str], rows: Vec<Vec<String>>) -> String {
    let line = |cells: Vec<String>| format!("| {} |", cells.join(" | "));
    let head =
        [heads.iter().map(|it| (*it).to_owned()).collect(), vec!["---".to_owned(); heads.len()]];
    let body = rows.iter().map(|row| row.iter().map(|cell| escaped(cell)).collect());
    match rows.is_empty() {
        true => String::new(),
        false => head.into_iter().chain(body).map(line).collect::<Vec<_>>().join("\n"),
    }
}

/// Text that Markdown shows as it is, on one line.
fn escaped(text: &str) -> String {
    let escape = |letter: char| match letter {
        _ if letter.is_control() => " ".to_owned(),
        '\\' | '`' | '*' | '_' | '[' | ']' | '<' | '>' | '|' | '#' | '&' | '~' | '!' | '$' => {
            format!("\\{letter}")
        }
        // An invisible joiner keeps a name from notifying whoever has it on the forge.
        '@' => "@&#8288;".to_owned(),
        _ => letter.to_string(),
    };
    text.chars().map(escape).collect()
}

/// Text that Mermaid shows as it is, within quotes.
fn label(text: &str) -> String {
    let escape = |letter: char| match letter {
        _ if letter.is_alphanumeric() || " -.,/".contains(letter) => letter.to_string(),
        _ if letter.is_control() => " ".to_owned(),
        _ => format!("#{};", u32::from(letter)),
    };
    text.chars().map(escape).collect()
}
