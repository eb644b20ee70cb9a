//! What a plan modifier works on.

use crate::plugin::{Diagnostic, Diagnostics, Path, Value};
use crate::provider::schema::{Field, Fields};
use crate::provider::session::Session;

/// A plan, for the object's own type to adjust or comment on.
pub struct ResourcePlan<'a, P> {
    pub session: &'a Session,
    pub fields: &'a Fields,
    pub config: &'a Value,
    /// Null in a create.
    pub prior: &'a Value,
    /// Any part may be unknown. Computed values are the prior ones until a modifier changes them.
    pub planned: Value,
    /// The prior private state until a modifier changes it. The CLI plans the new half of a
    /// replacement with no prior value, but with what the first plan left here.
    pub private: P,
    /// The attributes whose change needs a new object.
    pub replace: Vec<Path>,
    /// Whether this create replaces a tainted object that it takes back.
    pub takes_back: bool,
    pub report: &'a mut Diagnostics,
}

impl<'a, P> ResourcePlan<'a, P> {
    /// Whether an existing object stays, changed or not.
    pub fn keeps_object(&self) -> bool {
        !self.prior.is_null() && self.replace.is_empty()
    }

    /// The top-level fields that change, or may.
    pub fn changed(&self) -> Vec<&'a Field> {
        self.fields.changed(self.prior, &self.planned)
    }

    pub fn changes(&self, name: impl Into<&'static str>) -> bool {
        let name = name.into();
        self.changed().iter().any(|field| field.name == name)
    }

    /// Whether a field changes whatever its unknown parts turn out to be. The CLI plans again
    /// before it applies, so a refusal can wait until then.
    pub fn surely_changes(&self, name: impl Into<&'static str>) -> bool {
        let name = name.into();
        let (prior, planned) = (self.prior.get(name), self.planned.get(name));
        self.fields.get(name).is_some_and(|field| !field.same(prior, &planned.resolved_from(prior)))
    }

    /// The HCL that keeps a top-level field as it is now.
    pub fn prior_hcl(&self, name: impl Into<&'static str>) -> String {
        let name = name.into();
        self.fields.get(name).map(|field| field.hcl(self.prior.get(name))).unwrap_or_default()
    }

    pub fn warn(&mut self, at: impl Into<Path>, summary: &str, detail: impl Into<String>) {
        self.report.push(Diagnostic::warning(summary, detail).at(at));
    }
}
