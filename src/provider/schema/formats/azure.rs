//! Azure's names, regions and ids.

use super::{AnyCase, Format, Parsed, refusal};
use crate::arm::ResourceId;

/// The name of a fleet or of something in one, with at most so many characters.
pub struct Name(pub usize);

impl Name {
    fn allows(&self, text: &str) -> bool {
        let is_allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
        (1..=self.0).contains(&text.len())
            && text.chars().all(is_allowed)
            && text.trim_matches('-') == text
    }
}

impl Format for Name {
    fn rule(&self) -> Option<String> {
        Some(format!(
            "1 to {} lower-case letters, digits or hyphens, with no hyphen at either end",
            self.0
        ))
    }

    /// Another spelling is suggested and not assumed, because it could be another object's name.
    fn clean(&self, text: &str) -> Result<String, String> {
        if self.allows(text) {
            return Ok(text.to_owned());
        }
        let guess = text.trim().to_lowercase().replace(['_', ' ', '.'], "-");
        Err(match self.allows(&guess) {
            true => format!("{} Did you mean {guess:?}?", refusal(self, text)),
            false => refusal(self, text),
        })
    }
}

pub const SUBSCRIPTION_ID: Parsed = Parsed {
    rule: "a subscription id, which is a GUID",
    clean: |text| {
        let id = text.trim().to_lowercase();
        let id =
            uuid::Uuid::try_parse(id.trim_start_matches("/subscriptions/").trim_end_matches('/'));
        id.map(|id| id.to_string())
            .map_err(|_| "A subscription's id is a GUID, and not its name.".into())
    },
};

pub const RESOURCE_GROUP: AnyCase<Parsed> = AnyCase(Parsed {
    rule: "1 to 90 letters, digits or any of `_-.()`, with no full stop at the end",
    clean: |text| {
        let is_allowed = |c: char| c.is_alphanumeric() || "_-.()".contains(c);
        let fits = (1..=90).contains(&text.chars().count()) && !text.ends_with('.');
        if fits && text.chars().all(is_allowed) {
            Ok(text.to_owned())
        } else {
            Err(refusal(&RESOURCE_GROUP, text))
        }
    },
});

/// A region, by its short name or its display name.
pub struct Location;

impl Format for Location {
    fn rule(&self) -> Option<String> {
        Some("an Azure region, such as `westeurope` or `West Europe`".to_owned())
    }

    fn clean(&self, text: &str) -> Result<String, String> {
        let short: String = text.split_whitespace().map(str::to_lowercase).collect();
        let is_region =
            (1..=64).contains(&short.len()) && short.chars().all(|c| c.is_ascii_alphanumeric());
        if is_region { Ok(short) } else { Err(refusal(self, text)) }
    }
}

/// The id of an ARM object of one of these types, in any letter case.
#[derive(Clone, Copy)]
pub struct ArmId<const N: usize>(pub [&'static str; N]);

impl<const N: usize> ArmId<N> {
    /// The id, or sentences that name the expected form.
    pub fn parse(&self, text: &str) -> Result<ResourceId, String> {
        let cause = match text.parse::<ResourceId>() {
            Ok(id) if self.0.iter().any(|resource_type| id.is(resource_type)) => return Ok(id),
            Ok(id) => format!("It is the id of a {}.", id.resource_type()),
            Err(error) => error.to_string(),
        };
        let forms = self.0.map(|resource_type| {
            let (namespace, collections) = resource_type.split_once('/').unwrap_or_default();
            let names: String = collections.split('/').map(|it| format!("/{it}/<name>")).collect();
            format!("  /subscriptions/<id>/resourceGroups/<name>/providers/{namespace}{names}")
        });
        Err(format!(
            "{} {cause} The expected form is:\n\n{}",
            refusal(self, text),
            forms.join("\n")
        ))
    }
}

impl<const N: usize> Format for ArmId<N> {
    fn rule(&self) -> Option<String> {
        Some(format!("the id of a {} resource", self.0.map(|it| format!("`{it}`")).join(" or ")))
    }

    fn clean(&self, text: &str) -> Result<String, String> {
        self.parse(text).map(|id| id.to_string())
    }

    /// AKS spells `resourcegroups`, which azurerm's arguments refuse and `==` tells apart.
    fn received(&self, text: &str) -> String {
        self.clean(text).unwrap_or_else(|_| text.to_owned())
    }

    fn same(&self, one: &str, other: &str) -> bool {
        one.parse::<ResourceId>().is_ok_and(|one| other.parse().is_ok_and(|other| one == other))
    }
}
