//! Visits a module's nodes, each after those that it refers to, and ten instances at a time.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use aksfleet::plugin::{
    Block, Configurable, DataSource, Diagnostic, Diagnostics, Provider, Registry, Resource, Value,
};
use aksfleet::provider::Session;
use futures::StreamExt;
use futures::future::join_all;
use futures::stream::FuturesUnordered;
use hcl_edit::structure::Body;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use crate::decode::decode;
use crate::expression::{Scope, entries};
use crate::module::{Kind, Module, PROVIDER, TERRAFORM_DATA, is_data, type_name};
use crate::report::Report;
use crate::state::{join, split};
use crate::terraform_data::TerraformData;
use crate::unsupported;

const PARALLELISM: usize = 10;

pub struct Walk<'a> {
    pub module: &'a Module,
    pub report: Report,
    provider: Provider<Session>,
    /// The configured provider, and the settings that it was given.
    session: RefCell<Option<(Value, Rc<Session>)>>,
    values: RefCell<BTreeMap<String, Value>>,
    slots: Semaphore,
}

impl<'a> Walk<'a> {
    pub fn new(module: &'a Module) -> Self {
        let mut provider = aksfleet::provider::provider();
        provider.resources.add(TERRAFORM_DATA, Box::new(TerraformData));
        Self {
            module,
            report: Report::default(),
            provider,
            session: RefCell::default(),
            values: RefCell::default(),
            slots: Semaphore::new(PARALLELISM),
        }
    }

    /// Validates each block once, with all that a resource or a variable gives unknown.
    pub async fn validate(&self) -> bool {
        let scope = self.scope().with("each", Value::Unknown).with("count", Value::Unknown);
        let visit = async |address: &str| {
            Some(match &self.module.nodes[address].kind {
                Kind::Constant(value) => value.clone(),
                Kind::Expression(expression) => scope.evaluate(expression),
                Kind::Variable(_) => Value::Unknown,
                Kind::Provider(block) | Kind::Resource(block) => {
                    self.checked_config(address, &block.body, &scope);
                    Value::Unknown
                }
            })
        };
        self.in_order(self.module.nodes.keys().cloned().collect(), visit).await;
        !self.report.has_failed()
    }

    /// Configures the provider, and gives `visit` the address and the valid configuration of each
    /// instance among `nodes`. What refers to one that gives no value is left out.
    pub async fn run(
        &self,
        nodes: BTreeSet<String>,
        visit: impl AsyncFn(&str, Value) -> Option<Value>,
    ) {
        let visit = async |address: &str| match &self.module.nodes[address].kind {
            Kind::Constant(value) => Some(value.clone()),
            Kind::Expression(it) | Kind::Variable(it) => Some(self.scope().evaluate(it)),
            Kind::Provider(block) => self.configure(&block.body).map(|()| Value::Null),
            Kind::Resource(block) => self.expand(address, &block.body, &visit).await,
        };
        self.in_order(nodes, visit).await;
    }

    async fn in_order(
        &self,
        mut waiting: BTreeSet<String>,
        visit: impl AsyncFn(&str) -> Option<Value>,
    ) {
        self.values.borrow_mut().clear();
        let mut running = FuturesUnordered::new();
        loop {
            let is_ready = |address: &String| {
                let mut references = self.module.nodes[address].references.iter();
                references.all(|it| self.values.borrow().contains_key(it))
            };
            for address in waiting.extract_if(.., is_ready) {
                let visit = &visit;
                running.push(async move { (visit(&address).await, address) });
            }
            let Some((value, address)) = running.next().await else { break };
            self.values.borrow_mut().extend(value.map(|value| (address, value)));
        }
        assert!(waiting.is_empty() || self.report.has_failed(), "a cycle among {waiting:?}");
    }

    async fn expand(
        &self,
        resource: &str,
        body: &Body,
        visit: &impl AsyncFn(&str, Value) -> Option<Value>,
    ) -> Option<Value> {
        let scope = self.scope();
        let argument = |name| body.get_attribute(name).map(|it| scope.evaluate(&it.value));
        let instance = async |key: Value, scope: Scope| {
            let address = join(resource, &(&key).into());
            let config = self.checked_config(&address, body, &scope)?;
            self.in_slot(visit(&address, config)).await
        };
        match (argument("count"), argument("for_each")) {
            (None, None) => instance(Value::Null, scope.clone()).await,
            (Some(Value::Int(count)), None) => {
                let instances = (0..count).map(Value::Int).map(|index| {
                    instance(index.clone(), scope.with("count", Value::object([("index", index)])))
                });
                join_all(instances).await.into_iter().collect::<Option<_>>().map(Value::List)
            }
            (None, Some(collection)) => {
                let entries = entries(collection).expect("a known for_each");
                let instances = entries.into_iter().map(async |(key, value)| {
                    // A list here is a set, whose items are their own keys.
                    let key = if key.as_str().is_some() { key } else { value.clone() };
                    let name = key.as_str().expect("a string as a key").to_owned();
                    Some((
                        name,
                        instance(key.clone(), scope.with_entry("each", (key, value))).await?,
                    ))
                });
                join_all(instances).await.into_iter().collect::<Option<_>>().map(Value::Map)
            }
            (count, _) => unsupported(format!("count = {count:?}")),
        }
    }

    pub async fn in_slot<T>(&self, work: impl Future<Output = T>) -> T {
        let _slot = self.slots.acquire().await;
        work.await
    }

    fn checked_config(&self, address: &str, body: &Body, scope: &Scope) -> Option<Value> {
        let block = self.configurable(address);
        let config = decode(body, &block.schema(), scope);
        let mut diagnostics = Vec::new();
        block.validate(&config, &mut diagnostics);
        self.print(address, diagnostics).map(|()| config)
    }

    fn configure(&self, body: &Body) -> Option<()> {
        let config = self.checked_config(PROVIDER, body, &self.scope())?;
        if self.session.borrow().as_ref().is_none_or(|(given, _)| *given != config) {
            let session = self.provider.settings.configure(&config, CancellationToken::new());
            let session = self.check(PROVIDER, session)?;
            self.session.replace(Some((config, Rc::new(session))));
        }
        Some(())
    }

    /// The configured provider. Only `terraform_data`, which ignores it, can come before it.
    pub fn session(&self) -> Rc<Session> {
        if let Some((_, session)) = &*self.session.borrow() {
            return Rc::clone(session);
        }
        let unconfigured = self.provider.settings.configure(&Value::Unknown, Default::default());
        Rc::new(unconfigured.expect("valid settings in the environment"))
    }

    pub fn scope(&self) -> Scope<'_> {
        Scope::new(&self.values)
    }

    /// The outputs that the last walk reached, without those that are null.
    pub fn outputs(&self) -> BTreeMap<String, Value> {
        let values = self.values.borrow();
        let set = values.iter().filter(|(_, value)| !value.is_null());
        set.filter_map(|(it, value)| Some((it.strip_prefix("output.")?.into(), value.clone())))
            .collect()
    }

    pub fn resource(&self, address: &str) -> &dyn Resource<Session> {
        served(&self.provider.resources, address)
    }

    pub fn data_source(&self, address: &str) -> &dyn DataSource<Session> {
        served(&self.provider.data_sources, address)
    }

    pub fn schema(&self, address: &str) -> Block {
        self.configurable(address).schema()
    }

    fn configurable(&self, address: &str) -> &dyn Configurable {
        match address {
            PROVIDER => &*self.provider.settings,
            _ if is_data(address) => self.data_source(address),
            _ => self.resource(address),
        }
    }

    /// Prints diagnostics about an instance. Gives `None` if one is an error.
    pub fn print(&self, address: &str, diagnostics: Diagnostics) -> Option<()> {
        self.report.print(address, self.module.nodes.get(split(address).0), diagnostics)
    }

    /// Prints what a call reported, and gives its result unless there was an error.
    pub fn conclude<T>(
        &self,
        address: &str,
        result: Result<T, Diagnostic>,
        mut diagnostics: Diagnostics,
    ) -> Option<T> {
        let result = result.map_err(|error| diagnostics.push(error)).ok();
        self.print(address, diagnostics).and(result)
    }

    pub fn check<T>(&self, address: &str, result: Result<T, Diagnostic>) -> Option<T> {
        self.conclude(address, result, Vec::new())
    }
}

fn served<'a, T: ?Sized>(registry: &'a Registry<T>, address: &str) -> &'a T {
    let found = registry.iter().find(|(name, _)| *name == type_name(address));
    found.unwrap_or_else(|| unsupported(address)).1
}
