//! Refreshes and plans, making the provider's calls in the CLI's order.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use aksfleet::plugin::{Path, Plan, Presence, Severity, Step, Stored, Value};
use futures::future::join_all;
use serde_json::{Value as Json, json};

use crate::consistency::{check_known, check_plan};
use crate::decode::convert;
use crate::module::{Module, is_data};
use crate::saved::{Action, Change, SavedPlan};
use crate::state::{Object, State, split};
use crate::walk::Walk;

#[derive(Default)]
pub struct Options {
    pub mode: Mode,
    pub skips_refresh: bool,
    pub replace: Vec<String>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Mode {
    #[default]
    Normal,
    RefreshOnly,
    Destroy,
}

struct Planner<'a> {
    walk: Walk<'a>,
    options: &'a Options,
    state: RefCell<State>,
    changes: RefCell<BTreeMap<String, Change>>,
}

/// Plans the module in the current folder. Gives `None` if there was an error.
pub async fn make(options: &Options) -> Option<SavedPlan> {
    let module = Module::read();
    let state = RefCell::new(State::read());
    let planner = Planner { walk: Walk::new(&module), options, state, changes: RefCell::default() };
    planner.run().await?;
    let destroys = options.mode == Mode::Destroy;
    let plan = SavedPlan {
        files: module.files.clone(),
        state: planner.state.take(),
        changes: planner.changes.take(),
        destroys,
        outputs: Value::Map(if destroys { BTreeMap::new() } else { planner.walk.outputs() }),
    };
    plan.announce();
    Some(plan)
}

impl Planner<'_> {
    async fn run(&self) -> Option<()> {
        let (walk, mode) = (&self.walk, self.options.mode);
        walk.validate().await.then_some(())?;
        self.state.borrow_mut().objects.retain(|address, _| !is_data(address));

        // A destroy starts with a normal plan, of which it keeps the errors and the refresh.
        walk.report.hides_warnings.set(mode == Mode::Destroy);
        let visit = async |address: &str, config: Value| match is_data(address) {
            true => self.plan_read(address, config).await,
            false => self.plan_instance(address, config).await,
        };
        walk.run(walk.module.nodes.keys().cloned().collect(), visit).await;
        (!walk.report.has_failed()).then_some(())?;
        join_all(self.unplanned().iter().map(|orphan| walk.in_slot(self.refresh(orphan)))).await;
        walk.report.hides_warnings.set(false);

        match mode {
            Mode::Normal => self.plan_deletes().await,
            Mode::RefreshOnly => self.changes.borrow_mut().clear(),
            Mode::Destroy => {
                self.changes.borrow_mut().clear();
                self.plan_deletes().await;
            }
        }
        (!walk.report.has_failed()).then_some(())
    }

    /// The resources in state that have no change yet.
    fn unplanned(&self) -> BTreeSet<String> {
        let (state, changes) = (self.state.borrow(), self.changes.borrow());
        let addresses = state.objects.keys();
        addresses.filter(|it| !is_data(it) && !changes.contains_key(*it)).cloned().collect()
    }

    async fn plan_deletes(&self) {
        join_all(self.unplanned().into_iter().map(|it| self.walk.in_slot(self.plan_delete(it))))
            .await;
    }

    async fn plan_delete(&self, address: String) {
        let prior = self.state.borrow().objects[&address].stored.clone();
        let (resource, mut diagnostics) = (self.walk.resource(&address), Vec::new());
        let planned = resource.plan_delete(&self.walk.session(), &prior, &mut diagnostics).await;
        self.walk.conclude(&address, planned, diagnostics);
        let change = Change { action: Action::Delete, private: prior.private, ..Change::default() };
        self.changes.borrow_mut().insert(address, change);
    }

    async fn plan_read(&self, address: &str, mut config: Value) -> Option<Value> {
        let references = &self.walk.module.nodes[split(address).0].references;
        let must_wait = self.changes.borrow().iter().any(|(other, change)| {
            change.action != Action::Noop && !is_data(other) && references.contains(split(other).0)
        });
        if config.is_wholly_known() && !must_wait {
            return read_data(&self.walk, &self.state, address, &config).await;
        }
        for attribute in self.walk.schema(address).attributes {
            let is_computed =
                matches!(attribute.presence, Presence::Computed | Presence::OptionalComputed);
            if is_computed && config.get(attribute.name).is_null() {
                config.set(attribute.name, Value::Unknown);
            }
        }
        let change = Change { action: Action::Read, after: config.clone(), ..Change::default() };
        self.changes.borrow_mut().insert(address.to_owned(), change);
        Some(config)
    }

    async fn plan_instance(&self, address: &str, config: Value) -> Option<Value> {
        let imports = self.import(address).await?;
        self.refresh(address).await?;
        let prior = self.state.borrow().objects.get(address).cloned();
        let mut change = match (self.options.mode, &prior) {
            (Mode::RefreshOnly | Mode::Destroy, None) => return Some(Value::Unknown),
            (Mode::RefreshOnly, Some(prior)) => {
                Change { after: prior.stored.value.clone(), ..Change::default() }
            }
            _ => {
                let is_forced = self.options.replace.iter().any(|it| it == address);
                plan_change(&self.walk, address, prior.as_ref(), &config, is_forced).await?
            }
        };
        if imports && change.action == Action::Noop {
            change.action = Action::Import;
        }
        let after = change.after.clone();
        self.changes.borrow_mut().insert(address.to_owned(), change);
        Some(after)
    }

    /// Follows an `import` block, and tells whether there was one to follow.
    async fn import(&self, address: &str) -> Option<bool> {
        let is_new = !self.state.borrow().objects.contains_key(address);
        let Some(id) = self.walk.module.imports.get(address).filter(|_| is_new) else {
            return Some(false);
        };
        let (id, resource) = (self.walk.scope().evaluate(id), self.walk.resource(address));
        let imported = resource.import(&self.walk.session(), id.as_str().expect("an id")).await;
        let stored = self.walk.check(address, imported)?;
        let object = Object { stored, schema_version: resource.version(), ..Object::default() };
        self.state.borrow_mut().objects.insert(address.to_owned(), object);
        Some(true)
    }

    /// Upgrades and reads an object, if state has it.
    async fn refresh(&self, address: &str) -> Option<()> {
        let Some(mut object) = self.state.borrow_mut().objects.remove(address) else {
            return Some(());
        };
        let resource = self.walk.resource(address);
        let (ty, versions) = (resource.schema().ty(), object.schema_version..resource.version());
        let upgraded = versions.fold(Json::from(&object.stored.value), |state, version| {
            resource.upgrade(version, state)
        });
        object.stored.value = convert(&Value::from(&upgraded), &ty);
        object.schema_version = resource.version();
        if !self.options.skips_refresh {
            let mut diagnostics = Vec::new();
            let read = resource.read(&self.walk.session(), &object.stored, &mut diagnostics).await;
            let Some(stored) = self.walk.conclude(address, read, diagnostics)? else {
                return Some(());
            };
            self.walk.check(address, check_known(&stored.value))?;
            object.stored = Stored { value: convert(&stored.value, &ty), ..stored };
        }
        self.state.borrow_mut().objects.insert(address.to_owned(), object);
        Some(())
    }
}

/// Reads a data source into state.
pub async fn read_data(
    walk: &Walk<'_>,
    state: &RefCell<State>,
    address: &str,
    config: &Value,
) -> Option<Value> {
    let (source, mut diagnostics) = (walk.data_source(address), Vec::new());
    let read = source.read(&walk.session(), config, &mut diagnostics).await;
    let value = convert(&walk.conclude(address, read, diagnostics)?, &source.schema().ty());
    walk.check(address, check_known(&value))?;
    let object = Object { stored: value.clone().into(), ..Object::default() };
    state.borrow_mut().objects.insert(address.to_owned(), object);
    Some(value)
}

/// Plans one resource. A tainted object is planned as if it were gone. Any other replacement is
/// planned twice, the second time as a create whose warnings are dropped.
pub async fn plan_change(
    walk: &Walk<'_>,
    address: &str,
    object: Option<&Object>,
    config: &Value,
    is_forced: bool,
) -> Option<Change> {
    let (resource, schema) = (walk.resource(address), walk.schema(address));
    let ask = async |prior: &Stored, shows_warnings: bool| {
        let mut diagnostics = Vec::new();
        let plan = resource.plan(&walk.session(), prior, config, &mut diagnostics).await;
        diagnostics.retain(|it| shows_warnings || it.severity == Severity::Error);
        let mut plan = walk.conclude(address, plan, diagnostics)?;
        plan.planned.value = convert(&plan.planned.value, &schema.ty());
        walk.check(address, check_plan(&schema, &prior.value, config, &plan.planned.value))?;
        Some(plan)
    };

    let sound = object.filter(|object| !object.is_tainted);
    let prior = sound.map(|object| object.stored.clone()).unwrap_or_default();
    let Plan { mut planned, mut replace } = ask(&prior, true).await?;
    replace.retain(|path| sound.is_some() && at(&prior.value, path) != at(&planned.value, path));
    replace.sort_by_key(Path::to_string);
    replace.dedup();
    let action = match (object, sound) {
        (None, _) => Action::Create,
        (_, None) => Action::Replace,
        _ if is_forced || !replace.is_empty() => {
            planned = ask(&Stored { value: Value::Null, ..planned }, false).await?.planned;
            Action::Replace
        }
        _ if planned.value == prior.value => Action::Noop,
        _ => Action::Update,
    };
    let replace_paths = replace.iter().map(|it| it.steps().iter().map(step_json).collect());
    let Stored { value: after, private } = planned;
    Some(Change { action, after, private, replace_paths: replace_paths.collect() })
}

fn at<'a>(value: &'a Value, path: &Path) -> &'a Value {
    path.steps().iter().fold(value, |value, step| match step {
        Step::Attribute(name) => value.get(name),
        Step::Key(key) => value.get(key),
        Step::Index(index) => value.at(*index),
    })
}

fn step_json(step: &Step) -> Json {
    match step {
        Step::Attribute(name) => json!(name),
        Step::Key(key) => json!(key),
        Step::Index(index) => json!(index),
    }
}
