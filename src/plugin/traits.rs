//! What a provider serves besides managed resources. `C` is the configured provider.

use async_trait::async_trait;
use tokio_util::sync::CancellationToken;

use super::{Block, Diagnostic, Diagnostics, Type, Value};

/// Anything that users write a block for.
pub trait Configurable: Send + Sync {
    fn schema(&self) -> Block;

    /// Checks a configuration offline. Any part of it may be unknown.
    fn validate(&self, config: &Value, report: &mut Diagnostics);
}

/// The `provider` block.
pub trait Configure<C>: Configurable {
    /// Builds what every later call is given. `stop` is cancelled on Ctrl-C.
    fn configure(&self, config: &Value, stop: CancellationToken) -> Result<C, Diagnostic>;
}

/// A data source, or an ephemeral resource that needs no renewing or closing.
#[async_trait]
pub trait DataSource<C>: Configurable {
    async fn read(
        &self,
        provider: &C,
        config: &Value,
        report: &mut Diagnostics,
    ) -> Result<Value, Diagnostic>;

    /// The same, with one list left out of the value if it can be too long to hold.
    async fn read_lazily(
        &self,
        provider: &C,
        config: &Value,
        report: &mut Diagnostics,
    ) -> Result<(Value, Option<LazyList>), Diagnostic>
    where
        C: Sync,
    {
        Ok((self.read(provider, config, report).await?, None))
    }
}

/// A top-level list whose items are built as they are encoded. A value takes ten times the memory
/// of its encoding.
pub struct LazyList {
    pub attribute: &'static str,
    pub items: Box<dyn ExactSizeIterator<Item = Value> + Send>,
}

/// Finds existing objects of the managed resource type of the same name, for `terraform query`.
#[async_trait]
pub trait ListResource<C>: Configurable {
    async fn list(&self, provider: &C, config: &Value) -> Result<Vec<Listed>, Diagnostic>;

    /// The same, when the states need hold nothing but `id`.
    async fn identities(&self, provider: &C, config: &Value) -> Result<Vec<Listed>, Diagnostic>
    where
        C: Sync,
    {
        self.list(provider, config).await
    }
}

/// One object that a [`ListResource`] found.
pub struct Listed {
    pub display_name: String,
    /// The state that importing the object would give.
    pub state: Value,
}

/// Shows the user a line while an action is under way.
pub type Progress<'a> = &'a (dyn Fn(String) + Send + Sync);

/// Work that leaves no state.
#[async_trait]
pub trait Action<C>: Configurable {
    /// Says at plan time what the user should know. Any part of `config` may be unknown.
    async fn plan(&self, _provider: &C, _config: &Value, _report: &mut Diagnostics) {}

    async fn invoke(
        &self,
        provider: &C,
        config: &Value,
        progress: Progress<'_>,
        report: &mut Diagnostics,
    ) -> Result<(), Diagnostic>;
}

/// A pure function.
pub trait Function: Send + Sync {
    fn signature(&self) -> Signature;

    /// `arguments` has one value for each parameter.
    fn call(&self, arguments: &[Value]) -> Result<Value, FunctionError>;
}

#[derive(Clone, Debug)]
pub struct Signature {
    pub summary: &'static str,
    /// Markdown.
    pub description: &'static str,
    pub parameters: Vec<Parameter>,
    /// Has no dynamic or tuple part.
    pub returns: Type,
}

#[derive(Clone, Debug)]
pub struct Parameter {
    pub name: &'static str,
    /// Markdown.
    pub description: &'static str,
    pub ty: Type,
    pub allow_null: bool,
    /// Without this, the CLI makes the result unknown when any part of the argument is.
    pub allow_unknown: bool,
}

/// Why a function has no result.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FunctionError {
    /// The CLI adds a full stop.
    pub text: String,
    /// The position of the argument at fault.
    pub argument: Option<u8>,
}
