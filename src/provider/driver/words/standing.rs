//! What a request waits for, and what moves it on.

use super::failure::Subject;
use super::release;
use crate::fleet::engine::{Failure, Rest, Step, Task};
use crate::fleet::keyword::Keyword;
use crate::fleet::lists::{listed, some_of};
use crate::fleet::run::{Run, Skip, SkipKind};
use crate::plugin::{Diagnostic, Value};
use crate::provider::driver::blocks::{approve, skip};
use crate::provider::driver::status::{Status, noun};

/// One sentence, unless the request is completed.
pub fn waiting_for(status: &Status<'_>) -> Option<String> {
    let own = own_wait(status)?;
    let queued = status.contract.queued.as_ref().zip(status.contract.current_run());
    Some(queued.into_iter().fold(own, |own, (request, run)| {
        format!(
            "{own} The request for {} is queued behind its run {}.",
            request.last_target(),
            run.name
        )
    }))
}

fn own_wait(status: &Status<'_>) -> Option<String> {
    let cause = status.run().and_then(Run::waiting_for);
    let predicate = match (&status.step, cause) {
        (Step::Done(Rest::Completed), _) => return None,
        (Step::Done(Rest::Unplanned), _) if let Some(request) = &status.contract.queued => {
            return Some(format!("The next plan shows the request for {}.", request.last_target()));
        }
        (Step::Done(Rest::Unplanned), _) => {
            return Some("The next plan shows the clusters that this one could not name.".into());
        }
        (Step::Stop(run), _) => {
            return Some(format!("The run {run} is to be stopped by the next apply."));
        }
        (Step::Done(Rest::Paused), _) if status.contract.current().is_none() => {
            return Some("Nothing starts until paused is false.".into());
        }
        (Step::Done(Rest::Paused), _) => "goes on once paused is false".to_owned(),
        (Step::Done(Rest::Frozen(end)), _) => format!("is held by a freeze until {end}"),
        (Step::Done(Rest::Queued(runs)), _) => {
            let runs = some_of(runs.iter().map(|it| &it.run));
            format!("is queued behind the run {runs}, which has some of the same clusters")
        }
        (Step::Done(Rest::Stopped), _) => {
            "was stopped by a person: to go on, start it by hand or change triggers".to_owned()
        }
        (Step::Done(Rest::Deleted), _) => {
            "was deleted outside Terraform before its end, and is not made again: to go on, \
             change revision"
                .to_owned()
        }
        (Step::Done(Rest::Unproven(stage)), _) => format!(
            "can upgrade no cluster of stage {stage:?}, so the later stages wait until a skip \
             names it"
        ),
        (Step::Fail(Failure::Halted(_)), _) => {
            "has failed, and waits for an apply to resume it".to_owned()
        }
        (Step::Fail(Failure::RetriesUsed(_)), _) => {
            let other = if status.contract.is_release() { "a new revision" } else { "a skip" };
            format!("has failed too often, and waits for {other} or new triggers")
        }
        (Step::Fail(Failure::Stuck(members)), _) => {
            format!("is stuck, because it is not available on {}", some_of(members.keys()))
        }
        (Step::Fail(Failure::Unhealthy(_)) | Step::Wait(..) | Step::Measure(_) | Step::Read, _)
            if let Some((check, reading)) = status.soaks().first() =>
        {
            format!(
                "is waiting for the health check of the {} ({})",
                check.gate,
                reading.to_string().trim_end_matches('.')
            )
        }
        (Step::Fail(_), _) => "cannot go on, and the next plan says why".to_owned(),
        (_, Some(cause)) => format!("is waiting for {cause}"),
        (_, None) => "is set going by the next apply".to_owned(),
    };
    Some(format!("The run for {} {predicate}.", status.target()))
}

/// The error for a request that cannot go on.
pub fn halt(failure: &Failure, status: &Status<'_>) -> Diagnostic {
    let target = status.target();
    let run =
        status.contract.current_run().map(|run| format!(" ({})", run.name)).unwrap_or_default();
    Subject { name: format!("The run for {target}{run}"), run: status.run(), target: Some(&target) }
        .error(failure)
}

/// The warning of a plan for the checks that did not find the clusters healthy at the refresh.
pub fn soaks(status: &Status<'_>) -> Option<Diagnostic> {
    let mut soaks = status.soaks();
    soaks.retain(|(_, reading)| reading.soak_end().is_none());
    let (_, worst) = soaks.first()?;
    let lines =
        listed(soaks.iter().map(|(check, reading)| format!("At the {}: {reading}", check.gate)));
    let outlook = match soaks.iter().any(|it| it.1.has_failed()) {
        true => "The apply fails while that lasts.",
        false => "The apply fails once that has lasted for the soak, and for an hour.",
    };
    Some(
        Diagnostic::warning(format!("A health check is {}", worst.verdict.as_str()), lines)
            .and(outlook),
    )
}

/// The warning for a request that only a person moves on, that goes on without us, or that has
/// completed without every member.
pub fn standing(status: &Status<'_>) -> Option<Diagnostic> {
    let Some(detail) = waiting_for(status) else {
        let behind = Some(some_of(status.behind())).filter(|it| !it.is_empty())?;
        if status.config.task == Task::Release {
            return Some(Diagnostic::warning("Members are behind", release::behind(&behind)));
        }
        let detail = format!(
            "The upgrade is completed, and these members are not at its version: {behind}. To \
             upgrade them, change revision{}.",
            if status.config.catches_up {
                ". Those that are blocked are caught up once they are mended"
            } else {
                " or set catch_up = true"
            }
        );
        return Some(Diagnostic::warning("Members are behind", detail));
    };
    let mut warning = Diagnostic::warning(
        format!("The {} {:?} is {}", noun(status.config), status.config.name, status.state()),
        detail,
    );
    let failed = some_of(status.contract.failed(status.snapshot));
    if !failed.is_empty() {
        warning = warning.and(format!("These members have failed: {failed}."));
    }
    Some(match &status.step {
        Step::Done(Rest::AtGate) => {
            let first = Value::list(status.pending_gates().into_iter().take(1));
            warning.and("To approve it, add this block:").and(approve::of_upgrade().hcl(&first))
        }
        Step::Done(Rest::Unproven(stage)) => {
            let skips = [Skip { kind: SkipKind::Stage, name: stage.clone() }];
            let advice =
                "Mend its clusters and change revision or, to go on without them, add this block:";
            warning.and(advice).and(skip::hcl(Some(&status.target()), &skips))
        }
        Step::Done(Rest::Frozen(_) | Rest::Queued(_)) => {
            warning.and("The first apply after that carries on.")
        }
        _ if status.is_running() => warning.and("The next apply carries on."),
        _ => warning,
    })
}
