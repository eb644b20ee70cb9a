use serde_json::{Value, json};

use crate::api::id::ResourceId;
use crate::api::version::Api;
use crate::arm::{Arm, Call};
use crate::http::{ArmError, ArmResult, require};
use crate::json::Json;

impl Arm {
    pub(in crate::arm) fn patch_gate(
        &mut self,
        call: Call<'_>,
        id: &ResourceId,
        api: Api,
    ) -> ArmResult<Value> {
        require(
            call.request.json()? == json!({ "properties": { "state": "Completed" } }),
            "A gate takes one change only: properties.state to Completed.",
        )?;
        let mut gate = self.stored(id)?.clone();
        if let Some(state) = gate.text("/properties/state").filter(|state| *state != "Pending") {
            return Err(ArmError::not_allowed(format!("The gate is {state} already.")));
        }
        self.sign(id, &mut gate, call.client_id);
        self.store.put(id, gate);
        self.complete_gate(id);
        self.show(id, api)
    }

    /// Lets the run pass a gate that is still pending.
    pub(in crate::arm) fn complete_gate(&mut self, id: &ResourceId) {
        let run = self
            .store
            .get(id)
            .and_then(|gate| ResourceId::parse(gate.text("/properties/target/id")?));
        if let Some(run) = run {
            self.change_run(&run, |run, arm| run.complete_gate(arm, id));
        }
    }
}
