//! The members that a policy picks. Properties and health play no part here.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::client::{each, text};

/// How many members the policy asks for, unless it takes all that fit.
pub fn wanted(policy: &Value) -> Option<usize> {
    let number = policy["numberOfClusters"].as_u64().and_then(|it| it.try_into().ok());
    number.or(policy["clusterNames"].as_array().map(Vec::len))
}

/// Adds to `picks`, which were made under this policy. `earlier` were made under the one before.
pub fn extend(picks: &mut Vec<String>, policy: &Value, members: &[Value], earlier: &[String]) {
    picks.retain(|pick| members.iter().any(|it| name(it) == pick));
    while wanted(policy).is_none_or(|wanted| picks.len() < wanted) {
        let free = members.iter().filter(|it| !picks.iter().any(|pick| pick == name(it)));
        let ranked = free.filter(|it| fits(policy, it)).filter_map(|member| {
            let was_there = earlier.iter().any(|it| it == name(member));
            let spread = spread(policy, member, members, picks)?;
            Some((spread, preference(policy, member), was_there, name(member)))
        });
        let Some((.., best)) = ranked.max() else { break };
        picks.push(best.to_owned());
    }
    picks.truncate(wanted(policy).unwrap_or(usize::MAX));
}

pub fn has_labels(selector: &Value, labels: &Value) -> bool {
    let passes = |test: &Value| {
        let value = &labels[text(&test["key"])];
        match text(&test["operator"]) {
            "In" => each(&test["values"]).contains(value),
            "NotIn" => !each(&test["values"]).contains(value),
            "Exists" => !value.is_null(),
            _ => value.is_null(),
        }
    };
    let mut exact = selector["matchLabels"].as_object().into_iter().flatten();
    exact.all(|(key, value)| labels[key] == *value)
        && each(&selector["matchExpressions"]).iter().all(passes)
}

fn name(member: &Value) -> &str {
    text(&member["metadata"]["name"])
}

fn fits(policy: &Value, member: &Value) -> bool {
    if let Some(names) = policy["clusterNames"].as_array() {
        return names.contains(&member["metadata"]["name"]);
    }
    let required = &affinity(policy)["requiredDuringSchedulingIgnoredDuringExecution"];
    let terms = each(&required["clusterSelectorTerms"]);
    let is_tolerated = |taint: &Value| {
        each(&policy["tolerations"]).iter().any(|it| match text(&it["operator"]) {
            "Exists" => text(&it["key"]).is_empty() || it["key"] == taint["key"],
            _ => it["key"] == taint["key"] && text(&it["value"]) == text(&taint["value"]),
        })
    };
    (terms.is_empty() || terms.iter().any(|term| matches(term, member)))
        && each(&member["spec"]["taints"]).iter().all(is_tolerated)
}

fn preference(policy: &Value, member: &Value) -> i64 {
    let all = each(&affinity(policy)["preferredDuringSchedulingIgnoredDuringExecution"]).iter();
    let unsorted = all.filter(|it| it["preference"]["propertySorter"].is_null());
    let met = unsorted.filter(|it| matches(&it["preference"], member));
    met.filter_map(|it| it["weight"].as_i64()).sum()
}

/// How much picking `member` evens out the picks, or `None` if a constraint forbids it.
fn spread(policy: &Value, member: &Value, members: &[Value], picks: &[String]) -> Option<i64> {
    let score = |constraint: &Value| {
        let key = text(&constraint["topologyKey"]);
        let domain = |it: &Value| it["metadata"]["labels"][key].as_str().map(str::to_owned);
        let Some(own) = domain(member) else { return Some(0) };
        let mut counts = BTreeMap::<_, i64>::new();
        for (other, domain) in members.iter().filter_map(|it| Some((name(it), domain(it)?))) {
            *counts.entry(domain).or_default() += i64::from(picks.iter().any(|it| it == other));
        }
        let skew =
            |counts: &BTreeMap<_, i64>| Some(counts.values().max()? - counts.values().min()?);
        let before = skew(&counts)?;
        *counts.entry(own).or_default() += 1;
        match skew(&counts)? {
            after if after <= constraint["maxSkew"].as_i64().unwrap_or(1) => Some(before - after),
            _ => (constraint["whenUnsatisfiable"] == "ScheduleAnyway").then_some(-1000),
        }
    };
    each(&policy["topologySpreadConstraints"]).iter().map(score).sum()
}

fn matches(term: &Value, member: &Value) -> bool {
    has_labels(&term["labelSelector"], &member["metadata"]["labels"])
}

fn affinity(policy: &Value) -> &Value {
    &policy["affinity"]["clusterAffinity"]
}
