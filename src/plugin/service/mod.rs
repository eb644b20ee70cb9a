//! Answers each call of the protocol: decodes it, asks the provider, and encodes the reply.

mod grpc;
mod guard;
mod identity;
mod others;
mod resources;
mod schemas;
#[cfg(test)]
mod tests;

use std::sync::{Arc, OnceLock};

use tokio_util::sync::CancellationToken;

use super::wire::{self, proto};
use super::{Configurable, Diagnostic, Diagnostics, Provider, Registered};

pub struct Service<C> {
    provider: Provider<C>,
    configured: OnceLock<C>,
    stop: CancellationToken,
}

impl<C> Service<C> {
    pub fn new(provider: Provider<C>) -> Arc<Self> {
        Arc::new(Self { provider, configured: OnceLock::new(), stop: CancellationToken::new() })
    }

    /// Makes the calls under way wind down.
    pub fn stop(&self) {
        self.stop.cancel();
    }

    fn configure(&self, request: proto::ConfigureRequest) -> Result<(), Diagnostic> {
        let settings = &self.provider.settings;
        let config = wire::decode(request.config, settings.ty())?;
        let configured = settings.configure(&config, self.stop.clone())?;
        self.configured
            .set(configured)
            .map_err(|_| Diagnostic::bug("The provider was configured twice."))
    }

    fn configured(&self) -> Result<&C, Diagnostic> {
        self.configured
            .get()
            .ok_or_else(|| Diagnostic::bug("The provider has not been configured."))
    }
}

fn validate<T: Configurable + ?Sized>(
    block: &Registered<T>,
    config: Option<proto::DynamicValue>,
    report: &mut Diagnostics,
) -> Result<(), Diagnostic> {
    block.validate(&wire::decode(config, block.ty())?, report);
    Ok(())
}
