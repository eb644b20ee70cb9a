//! What is said only of a release.

use std::collections::BTreeMap;

use crate::fleet::engine::{Snapshot, Unfit};
use crate::fleet::lists::{by_cause, listed, some_of};
use crate::fleet::release::Deal;
use crate::fleet::spelling::quoted;
use crate::plugin::Diagnostic;

pub const BLIND: &str = "This plan cannot say which clusters it reaches: members of the fleet \
    change in it, the placement's picks or stages are not known yet, or this is the first apply \
    after an import. This apply releases nothing, and the next plan shows the release with no new \
    commit.";

pub const DEALT_ANEW: &str = "The members or the stages have changed, and a staged run takes no \
    change. The further run releases the same snapshot, and passes the gates that are passed \
    already. It sits out each timed wait again.";

pub const TRIED_AGAIN: &str =
    "The next apply makes a further run of the same snapshot, which passes the same gates.";

pub const RETRIES_USED: &str = "Mend the cause and change triggers, or release a new revision. To \
    stop here, set paused = true.";

pub fn stuck(members: &BTreeMap<String, Option<String>>) -> String {
    let causes =
        members.iter().map(|(name, cause)| (name, cause.as_deref().unwrap_or("not available")));
    format!(
        "{}\n\nThe hub goes on if they become available, and no later stage starts before that. \
         Release a new revision, or set roll_back_to.",
        by_cause(causes)
    )
}

/// A predicate for the release or its run, and the detail.
pub fn unfit(why: &Unfit) -> (String, String) {
    let (predicate, detail) = match why {
        Unfit::Misdealt(deal) => (
            "has members that its stages cannot take",
            format!("{}\n\nCorrect the stages, or the members' labels.", misdealt(deal)),
        ),
        Unfit::NoMember => (
            "reaches no cluster",
            "Its placement picks no member. Correct the placement block, or the members' labels."
                .to_owned(),
        ),
        Unfit::EmptyStage(stage) => (
            "has an empty stage",
            format!(
                "No member that the placement picks is in stage {stage:?}. The hub would skip it \
                 with its gates and its wait, and the later stages would go first. Put a picked \
                 member in it, or take it out of the strategy."
            ),
        ),
        Unfit::Removals(members, limit) => {
            let (count, names) = (members.len(), some_of(members));
            let excess = limit.map_or("They would then be on no cluster".to_owned(), |limit| {
                format!("The placement's max_removals is {limit}")
            });
            (
                "would take the objects off too many clusters",
                format!(
                    "The placement no longer picks these members, so the run's last step deletes \
                     the objects there: {names}. {excess}. If that is meant, set max_removals = \
                     {count} on the placement."
                ),
            )
        }
        Unfit::Overtaking(members) => (
            "would take members out of their order",
            format!(
                "The stages or the labels have changed, so that these members would get ahead of \
                 a stage or a gate that they were behind: {}. Undo that change or, to go on in \
                 the new order, change triggers.",
                some_of(members)
            ),
        ),
    };
    (predicate.to_owned(), detail)
}

/// A line for each fault of a deal, with its members.
pub fn misdealt(Deal { in_no_stage, in_several_stages, unsortable, .. }: &Deal) -> String {
    let unplaced = in_no_stage.iter().map(|name| (name, "in no stage".to_owned()));
    let shared = (in_several_stages.iter())
        .map(|(name, stages)| (name, format!("in more than one stage ({})", some_of(stages))));
    let unsorted = (unsortable.iter())
        .map(|(name, label)| (name, format!("its sorting label {label:?} is not a whole number")));
    by_cause(unplaced.chain(shared).chain(unsorted))
}

pub fn no_snapshot(revision: &str, others: &[String]) -> Diagnostic {
    let others = match others {
        [] => "It has that of no revision.".to_owned(),
        _ => format!("It has those of:\n\n{}", listed(others.iter().rev().map(|it| quoted(it)))),
    };
    let summary = format!("The hub has no snapshot of revision {}", quoted(revision));
    let detail = "That revision was never released, or its snapshot is past the placement's \
        revision_history_limit.";
    Diagnostic::error(summary, format!("{detail} {others}"))
        .and("Choose one of those, or put the earlier objects on the hub and set a new revision.")
}

pub fn reverted(revision: &str, snapshot: &Snapshot) -> String {
    let is_it = |(other, _): &(String, u32)| other.to_lowercase() == revision.to_lowercase();
    let back = match snapshot.revisions().iter().any(is_it) {
        true => format!("To give them its snapshot, set roll_back_to = {}. ", quoted(revision)),
        false => String::new(),
    };
    format!(
        "The revision {} has been asked for before, so the members keep what they have. {back}To \
         release what is on the hub now, set a new revision.",
        quoted(revision)
    )
}

pub fn behind(members: &str) -> String {
    format!(
        "The placement picks these members, and they do not have what was last released: \
         {members}. They get nothing until the next run. To release to them, change revision."
    )
}
