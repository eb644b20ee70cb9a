//! Skipping parts of a run.

use serde_json::json;

use super::arguments::SKIP;
use super::{Rollout, Snapshot, listed};
use crate::arm::Write;
use crate::fleet::keyword::Keyword;
use crate::fleet::run::{Skip, Standing};
use crate::plugin::{Diagnostic, Path};
use crate::provider::schema::ids::NAME;

impl Rollout<'_> {
    /// Asks for each skip that is still needed. If one names nothing, none is asked for.
    pub async fn skip(&mut self, skips: &[Skip]) -> Result<(), Diagnostic> {
        self.check_skips(skips)?;
        let id = self.id.clone();
        let request = |now: &Snapshot| {
            let needed = skips.iter().filter(|skip| now.run.standing(skip) == Standing::Needed);
            let targets: Vec<_> =
                needed.map(|it| json!({ "type": it.kind.as_str(), "name": it.name })).collect();
            (!targets.is_empty())
                .then(|| Write::action(&id, "skip", Some(json!({ "targets": targets }))))
        };
        if request(&self.seen).is_some() {
            self.send("skip parts of", self.azure.arm, request).await?;
            self.refresh().await?;
        }

        let missed = listed(skips.iter().filter_map(|skip| match self.run().standing(skip) {
            Standing::TooLate(state) => Some(format!("{skip} is {state}")),
            _ => None,
        }));
        if !missed.is_empty() {
            self.warn("is past a skip", format!("It is too late to skip these:\n\n{missed}"));
        }
        Ok(())
    }

    /// A typo must not let the run upgrade what it was meant to spare.
    fn check_skips(&self, skips: &[Skip]) -> Result<(), Diagnostic> {
        for (index, skip) in skips.iter().enumerate() {
            if let Standing::Absent(nearest) = self.run().standing(skip) {
                let guess = nearest.map(|name| format!(" Did you mean {name:?}?"));
                let detail = format!(
                    "Nothing was skipped, started or resumed.{}",
                    guess.unwrap_or_default()
                );
                let at = Path::to(SKIP).index(index).attribute(NAME);
                return Err(self.error(&format!("has no {skip}"), detail).at(at));
            }
        }
        Ok(())
    }
}
