//! `aksfleet_override`.

mod deletions;
mod preview;
mod rules;
mod spec;

use std::sync::Arc;

use async_trait::async_trait;

use self::rules::MOST_ENTRIES;
use super::kinds::{KIND, RESOURCE_SELECTOR, SelectedKind};
use super::removals;
use super::siblings::Siblings;
use crate::plugin::{Diagnostic, Diagnostics, Failure, Value};
use crate::provider::lifecycle::{Call, HubObject, NAMESPACE, ResourcePlan, ResourceType, State};
use crate::provider::schema::formats::{ANY_OBJECT_NAME, ObjectName, OneOf};
use crate::provider::schema::ids::NAME;
use crate::provider::schema::{Attribute, BlockDiagnostics, Field, Fields, Text};
use crate::provider::session::Session;

const PLACEMENT_NAME: Attribute<Text> = Attribute::new("placement_name");
const PLACEMENT_SCOPE: Attribute<Text> = Attribute::new("placement_scope");
const NAMESPACED: &str = "Namespaced";

pub struct Override(pub Arc<Siblings>);

type OnHub<'a> = HubObject<'a, Override>;

#[async_trait]
impl ResourceType for Override {
    type Private = ();

    const HAS_IDENTITY: bool = true;

    fn description(&self) -> &str {
        "Changes placed objects on some of the members that get them, such as the number of \
         replicas in one region. The plan names the members that each rule reaches. The apply does \
         not wait for the change to roll out."
    }

    fn fields(&self) -> Fields {
        let name = Field::text(NAME, ANY_OBJECT_NAME, "The object's name.").arm("name").required();
        let selectors = Field::blocks(
            RESOURCE_SELECTOR,
            "An object to change. No other override of the same scope may select it. Selecting a \
             `Namespace` also changes all that is in it.",
            Fields::new(SelectedKind::fields()).and([name]),
        );
        let arguments = [
            Field::text(
                PLACEMENT_NAME,
                ObjectName(63),
                "The placement whose copies of the objects are changed, which need not exist yet. \
                 Without it, those of any placement that selects them are.",
            )
            .arm("spec.placement.name")
            .forces_replacement(),
            Field::text(
                PLACEMENT_SCOPE,
                OneOf(&["Cluster", NAMESPACED]),
                "`Namespaced` if that placement has a `namespace`, which must be this override's.",
            )
            .arm("spec.placement.scope")
            .default("Cluster")
            .forces_replacement(),
            selectors.arm("spec.resourceSelectors").required().never_empty().at_most(MOST_ENTRIES),
            rules::blocks(),
            removals::field(),
        ];
        Fields::new(OnHub::address_fields()).and(arguments).rule(check)
    }

    async fn read(
        &self,
        call: &mut Call<'_>,
        prior: &State<()>,
    ) -> Result<Option<State<()>>, Diagnostic> {
        let object = OnHub::of(call, &prior.value)?;
        Ok(object.refresh().await?.map(|live| object.state(&live, &prior.value).into()))
    }

    async fn modify_plan(&self, plan: &mut ResourcePlan<'_, ()>) -> Result<(), Diagnostic> {
        let is_written = !plan.keeps_object() || !plan.changed().is_empty();
        if is_written {
            preview::review(plan, &self.0).await?;
            deletions::review(plan, &self.0).await?;
        }
        Ok(())
    }

    async fn plan_delete(
        &self,
        session: &Session,
        prior: &State<()>,
        report: &mut Diagnostics,
    ) -> Result<(), Diagnostic> {
        report.extend(preview::removal(session, &self.fields(), &prior.value).await);
        Ok(())
    }

    async fn create(&self, call: &mut Call<'_>, planned: &State<()>) -> Result<State<()>, Failure> {
        let object = OnHub::of(call, &planned.value)?;
        preview::refuse_rival(&object, &planned.value).await?;
        let (existing, import) =
            (object.find_to_create().await?, call.import_block(object.address.id()));
        let live = object.create(existing, &planned.value, &import).await;
        let live = live.map_err(|error| rules::without_values(error, &planned.value))?;
        Ok(object.applied(&live, &planned.value).into())
    }

    async fn update(
        &self,
        call: &mut Call<'_>,
        prior: &State<()>,
        planned: &State<()>,
    ) -> Result<State<()>, Failure> {
        if !call.fields.changed(&prior.value, &planned.value).is_empty() {
            let object = OnHub::of(call, &prior.value)?;
            let live = object.find_as_planned(&prior.value, &planned.value).await?;
            preview::refuse_rival(&object, &planned.value).await?;
            let written = object.update(live, &prior.value, &planned.value).await;
            written.map_err(|error| rules::without_values(error, &planned.value))?;
        }
        Ok(planned.clone())
    }

    async fn delete(&self, call: &mut Call<'_>, prior: &State<()>) -> Result<(), Diagnostic> {
        OnHub::of(call, &prior.value)?.delete().await
    }

    async fn import(&self, call: &mut Call<'_>, id: &str) -> Result<State<()>, Diagnostic> {
        Ok(OnHub::import(call, id).await?.into())
    }
}

fn check(config: &Value, report: &mut BlockDiagnostics) {
    let is_namespaced = NAMESPACE.of(config).optional().map(|namespace| namespace.is_some());
    if PLACEMENT_SCOPE.known(config) == Some(NAMESPACED) {
        if is_namespaced == Some(false) {
            let why = format!("Only an override with a {NAMESPACE} can name a placement in one.");
            report.refuse(PLACEMENT_SCOPE, why);
        } else if PLACEMENT_NAME.of(config).is_null() {
            report.refuse(PLACEMENT_SCOPE, format!("{PLACEMENT_SCOPE} needs {PLACEMENT_NAME}."));
        }
    }
    report.refuse_repeats(
        RESOURCE_SELECTOR.each(config).map(|(path, it)| (path.attribute(NAME), selected(it))),
        |_| "The same object is already selected. Select each one once.".to_owned(),
    );
    for (path, selector) in RESOURCE_SELECTOR.each(config) {
        let Some(selected) = SelectedKind::read(selector) else { continue };
        let advice = match (selected.is_namespaced(), is_namespaced) {
            (Some(true), Some(false)) => "lies in a namespace, so set the override's namespace",
            (Some(false), Some(true)) => "lies in no namespace, so leave the override's out",
            _ => continue,
        };
        let detail = format!("A {} {advice}.", selected.kind);
        report.warn(path.attribute(KIND), "The override cannot match this object", detail);
    }
}

/// The object that a `resource_selector` names, if that is known.
fn selected(selector: &Value) -> Option<(SelectedKind<'_>, &str)> {
    Some((SelectedKind::read(selector)?, NAME.known(selector)?))
}
