//! What the imports of an upgrade and a release share: a contract that is made from their runs.

use super::private::{Import, Private};
use super::refresh::read_all;
use crate::fleet::engine::{self, Config, Contract};
use crate::fleet::upgrade::Request;
use crate::plugin::{Diagnostic, Value};
use crate::provider::driver::Service;
use crate::provider::lifecycle::State;

pub struct Imported {
    contract: Contract,
    pub request: Request,
    pub last_run: String,
}

impl Imported {
    /// `None` if no run has the name in `config`.
    pub async fn read(
        service: &mut dyn Service<'_>,
        config: &Config,
    ) -> Result<Option<Self>, Diagnostic> {
        let snapshot = read_all(service, &Contract::default(), config).await?;
        Ok(engine::import(config, &snapshot).and_then(|contract| {
            let last_run = contract.runs().last()?.name.clone();
            Some(Self { request: contract.request.clone()?, last_run, contract })
        }))
    }

    /// `is_exact` if the runs surely give the request as its configuration has it.
    pub fn into_state(self, value: Value, is_exact: bool) -> State<Private> {
        let is_whole = is_exact && self.contract.current().is_none();
        let import = Some(if is_whole { Import::Whole } else { Import::Partial });
        let private = Private { contract: Some(self.contract), import, ..Private::default() };
        State { value, private }
    }
}
