//! Applies a plan: its deletes first, then each other change, planned again with what is now known.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use aksfleet::plugin::{Diagnostic, Failure, Stored, Value};
use futures::future::join_all;
use serde_json::json;

use crate::consistency::{check_follows, check_known};
use crate::decode::convert;
use crate::module::{Module, PROVIDER, is_data};
use crate::plan::{plan_change, read_data};
use crate::saved::{Action, Change, SavedPlan};
use crate::state::{Object, State, split};
use crate::walk::Walk;

struct Applier<'a> {
    walk: Walk<'a>,
    state: RefCell<State>,
    changes: BTreeMap<String, Change>,
}

/// Applies `plan`, writes the state, and tells whether all went well.
pub async fn run(plan: SavedPlan) -> bool {
    let module = Module::parse(plan.files);
    let (walk, state) = (Walk::new(&module), RefCell::new(plan.state));
    let applier = Applier { walk, state, changes: plan.changes };
    applier.delete_all().await;
    if plan.destroys {
        applier.state.borrow_mut().objects.retain(|address, _| !is_data(address));
    } else {
        let visit = async |address: &str, config: Value| applier.apply(address, config).await;
        applier.walk.run(module.nodes.keys().cloned().collect(), visit).await;
    }
    State { outputs: applier.walk.outputs(), ..applier.state.take() }.write();
    !applier.walk.report.has_failed()
}

impl Applier<'_> {
    /// Deletes in rounds, each of the objects that no other doomed object depends on.
    async fn delete_all(&self) {
        let is_doomed = |it: &Change| matches!(it.action, Action::Delete | Action::Replace);
        let doomed: Vec<_> = self.changes.iter().filter(|(_, it)| is_doomed(it)).collect();
        if doomed.is_empty() {
            return;
        }
        let mut needed = self.walk.module.ancestors(PROVIDER);
        needed.insert(PROVIDER.to_owned());
        self.walk.run(needed, async |address: &str, _| Some(self.value(address))).await;

        let mut waiting = doomed.clone();
        loop {
            let left = doomed.iter().filter_map(|(address, _)| self.object(address));
            let in_use: BTreeSet<_> = left.flat_map(|object| object.dependencies).collect();
            let free = waiting.extract_if(.., |(address, _)| !in_use.contains(split(address).0));
            let round = free.map(|(address, it)| self.walk.in_slot(self.delete(address, it)));
            if join_all(round).await.is_empty() {
                break;
            }
        }
    }

    async fn delete(&self, address: &str, change: &Change) {
        announce(address);
        let prior = Stored { value: self.value(address), private: change.private.clone() };
        let (resource, mut diagnostics) = (self.walk.resource(address), Vec::new());
        let deleted = resource.delete(&self.walk.session(), &prior, &mut diagnostics).await;
        if self.walk.conclude(address, deleted, diagnostics).is_some() {
            self.state.borrow_mut().objects.remove(address);
        }
    }

    async fn apply(&self, address: &str, config: Value) -> Option<Value> {
        let prior = self.object(address);
        match self.changes.get(address).map(|change| (change.action, &change.after)) {
            Some((Action::Read, _)) => read_data(&self.walk, &self.state, address, &config).await,
            // Its delete has failed.
            Some((Action::Replace, _)) if prior.is_some() => None,
            Some((Action::Create | Action::Update | Action::Replace, planned)) => {
                let change =
                    plan_change(&self.walk, address, prior.as_ref(), &config, false).await?;
                self.walk.check(address, check_final_plan(planned, &change))?;
                match change.action {
                    Action::Noop => Some(change.after),
                    _ => self.write(address, prior, change).await,
                }
            }
            _ => {
                if let Some(object) = self.state.borrow_mut().objects.get_mut(address) {
                    object.dependencies = self.walk.module.ancestors(split(address).0);
                }
                Some(self.value(address))
            }
        }
    }

    /// Creates or updates, and keeps whatever the provider says exists, even after an error.
    async fn write(&self, address: &str, prior: Option<Object>, change: Change) -> Option<Value> {
        announce(address);
        let (resource, session) = (self.walk.resource(address), self.walk.session());
        let planned = Stored { value: change.after, private: change.private };
        let (before, mut diagnostics) = (prior.map(|it| it.stored.value), Vec::new());
        let outcome = match &before {
            Some(before) => resource.update(&session, before, &planned, &mut diagnostics).await,
            None => resource.create(&session, &planned, &mut diagnostics).await,
        };
        let mut stored = outcome.unwrap_or_else(|Failure { diagnostic, remains }| {
            diagnostics.push(diagnostic);
            let value = before.clone().unwrap_or_default();
            remains.map_or(Stored { value, private: planned.private.clone() }, |it| *it)
        });
        stored.value = convert(&stored.value, &resource.schema().ty());
        let value = stored.value.clone();

        let known = self.walk.check(address, check_known(&value));
        let succeeded = self.walk.print(address, diagnostics).and(known).and_then(|()| {
            self.walk.check(address, check_follows(&planned.value, &value, "result after apply"))
        });
        if !value.is_null() {
            let object = Object {
                stored,
                schema_version: resource.version(),
                is_tainted: before.is_none() && succeeded.is_none(),
                dependencies: self.walk.module.ancestors(split(address).0),
            };
            self.state.borrow_mut().objects.insert(address.to_owned(), object);
        }
        succeeded.map(|()| value)
    }

    fn object(&self, address: &str) -> Option<Object> {
        self.state.borrow().objects.get(address).cloned()
    }

    fn value(&self, address: &str) -> Value {
        self.object(address).map_or(Value::Unknown, |object| object.stored.value)
    }
}

fn check_final_plan(planned: &Value, again: &Change) -> Result<(), Diagnostic> {
    if again.action == Action::Replace {
        let detail = "An update has become a replacement.";
        return Err(Diagnostic::error("Provider produced inconsistent final plan", detail));
    }
    check_follows(planned, &again.after, "final plan")
}

fn announce(address: &str) {
    println!("{}", json!({ "type": "apply_start", "@message": format!("{address}: applying") }));
}
