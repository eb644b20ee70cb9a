//! What the plan says about an override: the members that each rule reaches, and what would fail.

use std::collections::BTreeSet;

use super::rules::{self, RULE, Rule};
use super::{NAMESPACED, OnHub, PLACEMENT_NAME, PLACEMENT_SCOPE, selected};
use crate::fleet::Member;
use crate::fleet::labels::Lookup;
use crate::fleet::lists::some_of;
use crate::fleet::placement::{State, matching};
use crate::hub::Object;
use crate::hub::placements::PLACEMENTS;
use crate::plugin::{Diagnostic, Value};
use crate::provider::lifecycle::{NAMESPACE, ResourcePlan, warn_of_new_fleet_without_hub};
use crate::provider::placement::kinds::RESOURCE_SELECTOR;
use crate::provider::placement::reasons::clusters;
use crate::provider::placement::siblings::{PlacementKey, Siblings};
use crate::provider::schema::Fields;
use crate::provider::schema::ids::{self, FLEET_ID, NAME};
use crate::provider::session::Session;
use crate::provider::session::hub::{NoAccess, recent_members, within};

const MOST_OVERRIDES: usize = 100;

/// Reviews a plan that writes the override.
pub async fn review(
    plan: &mut ResourcePlan<'_, ()>,
    siblings: &Siblings,
) -> Result<(), Diagnostic> {
    warn_of_new_fleet_without_hub(plan, "override");
    let planned = plan.fields.clean(&plan.planned);
    let near_miss = near_miss(&planned);
    let own_name = NAME.known(&planned).map(str::to_owned);
    siblings.near_misses.lock().extend(own_name.zip(near_miss.clone()));
    let Some(object) = OnHub::planned(plan.session, plan.fields, &plan.planned) else {
        return Ok(());
    };
    let mut audience = match Audience::read(&object, &planned).await {
        Ok(audience) => audience,
        Err(why) => {
            plan.report.extend(object.unchecked(&why));
            return Ok(());
        }
    };
    audience.has_wrong_scope |=
        audience.placed.is_none() && near_miss.is_some_and(|it| siblings.new.lock().contains(&it));
    if let Ok(Some(live)) = object.recent().await {
        object.refuse_if_azures(&live)?;
        plan.report.extend(object.in_the_way(&live).filter(|_| plan.prior.is_null()));
    }
    if let Ok(others) = object.recent_of_kind(object.address.kind).await
        && let Some(Diagnostic { summary, detail, path, .. }) = rival(&object, &others, &planned)
    {
        plan.warn(
            path,
            &summary,
            format!("{detail} The apply fails unless it first changes that one."),
        );
    }
    let prior = plan.keeps_object().then(|| plan.fields.clean(plan.prior));
    plan.report.push(audience.describe(&object, &planned, prior.as_ref()));
    Ok(())
}

/// The placement that a clean override would name if it had the other scope.
fn near_miss(planned: &Value) -> Option<PlacementKey> {
    let namespace = NAMESPACE.known(planned)?.to_owned();
    Some(PlacementKey {
        fleet: ids::known(planned, FLEET_ID),
        namespace: (PLACEMENT_SCOPE.known(planned)? != NAMESPACED).then_some(namespace),
        name: PLACEMENT_NAME.known(planned)?.to_owned(),
    })
}

/// The warning for deleting or replacing an override that reaches any member.
pub async fn removal(session: &Session, fields: &Fields, prior: &Value) -> Option<Diagnostic> {
    let (object, prior) = (OnHub::planned(session, fields, prior)?, fields.clean(prior));
    let audience = Audience::read(&object, &prior).await.ok()?;
    let reached = audience.reached_by_any(&prior);
    let summary = format!("The {} will leave {}", object.address, clusters(reached.len()));
    let detail = format!(
        "These members go back to the objects as the hub has them, for good or until a \
         replacement has rolled out: {}.",
        some_of(&reached)
    );
    (!reached.is_empty()).then(|| Diagnostic::warning(summary, detail))
}

/// Fails if the hub is full, or another override selects one of the objects now. If the others
/// cannot be listed, that is left to the hub's webhook.
pub async fn refuse_rival(object: &OnHub<'_>, planned: &Value) -> Result<(), Diagnostic> {
    let Ok(api) = object.api().await else { return Ok(()) };
    let others = within(&object.azure, api.list(None)).await.unwrap_or_default();
    rival(object, &others, planned).map_or(Ok(()), Err)
}

fn rival(object: &OnHub<'_>, all: &[Object], planned: &Value) -> Option<Diagnostic> {
    let is_other = |it: &&Object| {
        it.namespace == object.address.namespace
            && it.name != object.address.name
            && !it.is_deleting
    };
    let is_new = !all
        .iter()
        .any(|it| it.namespace == object.address.namespace && it.name == object.address.name);
    if is_new && all.iter().filter(is_other).count() >= MOST_OVERRIDES {
        let detail = format!(
            "The hub takes {MOST_OVERRIDES} overrides in each namespace, and as many outside \
             them. Put the objects of two in one."
        );
        return Some(Diagnostic::error(
            format!("The hub has no room for the {}", object.address),
            detail,
        ));
    }
    all.iter().filter(is_other).find_map(|other| {
        let theirs = object.state(other, &Value::Null);
        let theirs = RESOURCE_SELECTOR.read(&theirs, selected)?;
        let mut ours = RESOURCE_SELECTOR.each(planned).filter_map(|(_, it)| selected(it));
        let (kind, name) = ours.find(|it| theirs.contains(it))?;
        Some(Diagnostic::error(
            format!("The {} selects an object that has an override", object.address),
            format!(
                "The override {:?} selects {} {name:?} already, and the hub allows an object only \
                 one override of each scope. Put the rules of both in one.",
                other.name, kind.kind
            ),
        ))
    })
}

/// The members that an override could reach.
struct Audience {
    members: std::sync::Arc<[Member]>,
    /// Those that its placement is on, if that is known.
    placed: Option<BTreeSet<String>>,
    /// Whether its placement exists only in the other scope.
    has_wrong_scope: bool,
}

impl Audience {
    async fn read(object: &OnHub<'_>, value: &Value) -> Result<Self, NoAccess> {
        let members = recent_members(object.session, &object.azure, &object.address.fleet).await?;
        let mut audience = Self { members, placed: None, has_wrong_scope: false };
        let (Some(name), Some(scope)) = (PLACEMENT_NAME.known(value), PLACEMENT_SCOPE.known(value))
        else {
            return Ok(audience);
        };
        let own = object.address.namespace.as_deref();
        let (named, other) = if scope == NAMESPACED { (own, None) } else { (None, own) };
        match find_placement(object, named, name).await {
            Some(found) if found.progress.state == State::Pending => {}
            Some(found) => audience.placed = Some(found.progress.members.into_keys().collect()),
            None => audience.has_wrong_scope = find_placement(object, other, name).await.is_some(),
        }
        Ok(audience)
    }

    /// The members that a rule matches: those that have the objects, and those that do not.
    fn matched_by(&self, rule: &Rule) -> (Vec<&Member>, Vec<&Member>) {
        let matched = rule.terms.iter().flat_map(|terms| matching(&self.members, terms));
        matched.partition(|it| self.placed.as_ref().is_none_or(|placed| placed.contains(&it.name)))
    }

    fn reached_by_any(&self, value: &Value) -> BTreeSet<&str> {
        let rules = RULE.each(value).filter_map(|(_, rule)| rules::read(rule));
        rules.flat_map(|rule| self.matched_by(&rule).0).map(|it| it.name.as_str()).collect()
    }

    fn describe(&self, object: &OnHub<'_>, planned: &Value, prior: Option<&Value>) -> Diagnostic {
        let reached = self.reached_by_any(planned);
        let is_known = RULE.read(planned, rules::read).is_some();
        let summary = match is_known {
            true => format!("The {} will reach {}", object.address, clusters(reached.len())),
            false => format!("The {} has rules that are not known yet", object.address),
        };
        let lines = RULE.each(planned).map(|(path, rule)| match rules::read(rule) {
            Some(rule) => format!("- {path} {}", self.describe_rule(&rule)),
            None => format!("- {path} is not known until apply."),
        });
        let mut warning = Diagnostic::warning(summary, lines.collect::<Vec<_>>().join("\n"));
        let before = prior.filter(|_| is_known).map(|prior| self.reached_by_any(prior));
        let dropped = some_of(before.iter().flatten().filter(|name| !reached.contains(*name)));
        if !dropped.is_empty() {
            warning = warning
                .and(format!("These go back to the objects as the hub has them: {dropped}."));
        }
        if self.has_wrong_scope {
            warning = warning.and(format!(
                "A placement of that name is only in the other scope, where this override \
                 does not apply. Check {PLACEMENT_SCOPE}."
            ));
        }
        warning.and("This goes by the fleet as it is now, without the rest of this plan.")
    }

    fn describe_rule(&self, rule: &Rule) -> String {
        let names = |members: &[&Member]| some_of(members.iter().map(|it| &it.name));
        let (reached, elsewhere) = self.matched_by(rule);
        let mut sentences = vec![match (&reached[..], rule.deletes) {
            ([], _) => "reaches no member.".to_owned(),
            (_, true) => format!("deletes the objects from: {}.", names(&reached)),
            (_, false) => format!("patches the objects on: {}.", names(&reached)),
        }];
        if !elsewhere.is_empty() {
            sentences.push(format!(
                "It also matches {}, where the placement is not now.",
                names(&elsewhere)
            ));
        }
        for key in BTreeSet::from_iter(&rule.quoted_labels) {
            let mut lacking = reached.clone();
            lacking.retain(|member| member.labels.get(key) == Lookup::Absent);
            if !lacking.is_empty() {
                sentences.push(format!(
                    "It will fail where the label {key:?} is missing: {}.",
                    names(&lacking)
                ));
            }
        }
        sentences.join(" ")
    }
}

async fn find_placement(object: &OnHub<'_>, namespace: Option<&str>, name: &str) -> Option<Object> {
    let placements = object.recent_of_kind(PLACEMENTS.kind(namespace)).await.ok()?;
    placements.iter().find(|it| it.name == name && it.namespace.as_deref() == namespace).cloned()
}
