//! Takes secrets and ids out of recorded traffic. Equal ids stay equal, so that it still replays.

use std::cmp::Reverse;
use std::collections::HashMap;

use regex_lite::{Captures, Regex};
use serde_json::Value;

use crate::{Names, Variables};

const AZURE: &str = "https://management.azure.com";
const SCRUBBED: &str = "scrubbed";
/// Fields that name a person, or hold a host name that is made of pieces of ids.
const PRIVATE_FIELDS: [&str; 4] = ["createdBy", "lastModifiedBy", "fqdn", "portalFqdn"];
const GUID: &str = "(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}";
/// A URL's signature, a list's place, a JWT or an email address.
const SECRET_SHAPES: &str = concat!(
    r#"(?i)([?&](?:[chst]|sig|(?:\$|%24)?skiptoken)=)[^&\s"']+"#,
    r"|eyJ[\w-]+\.[\w-]+\.[\w-]*|[\w.+#-]+@[\w-]+\.[\w.-]+",
);

pub(super) struct Scrubber {
    arm: String,
    /// The user's names, longest first, and what stands for each.
    names: Vec<(Regex, String)>,
    guid: Regex,
    secret_shapes: Regex,
    /// The number of each GUID, in lower case. The subscription has 0.
    guids: HashMap<String, usize>,
}

impl Scrubber {
    pub fn new(names: &Names, arm: &str, variables: &Variables) -> Self {
        let guid = Regex::new(GUID).expect("a valid pattern");
        let credentials = ["ARM_CLIENT_SECRET", "ARM_TENANT_ID"].into_iter();
        let mut given: Vec<_> = credentials
            .filter_map(|name| Some((variables.get(name)?.trim(), SCRUBBED.to_owned())))
            .filter(|(value, _)| !guid.is_match(value))
            .collect();
        given.push((&names.resource_group_name, "group-0".to_owned()));
        for (index, id) in names.cluster_ids.iter().enumerate() {
            let parts: Vec<_> = id.split('/').collect();
            given.extend(parts.get(4).map(|group| (*group, format!("group-{}", index + 1))));
            given.extend(parts.last().map(|name| (*name, format!("cluster-{index}"))));
        }
        given.sort_by_key(|(name, _)| Reverse(name.len()));
        let pattern = |name| {
            Regex::new(&format!("(?i){}", regex_lite::escape(name))).expect("a valid pattern")
        };
        Self {
            arm: arm.to_owned(),
            names: given.into_iter().map(|(name, stand_in)| (pattern(name), stand_in)).collect(),
            guid,
            secret_shapes: Regex::new(SECRET_SHAPES).expect("a valid pattern"),
            guids: HashMap::from([(names.subscription_id.to_lowercase(), 0)]),
        }
    }

    pub fn scrub(&mut self, value: &mut Value) {
        match value {
            Value::String(text) => *text = self.text(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.scrub(item)),
            Value::Object(fields) => {
                for (key, mut field) in std::mem::take(fields) {
                    if PRIVATE_FIELDS.contains(&key.as_str()) {
                        field = SCRUBBED.into();
                    } else if key == "kubeconfigs" {
                        let configs = field.as_array_mut().into_iter().flatten();
                        configs.for_each(|config| config["value"] = SCRUBBED.into());
                    }
                    self.scrub(&mut field);
                    // An identity's id is a key.
                    fields.insert(if key.starts_with('/') { self.text(&key) } else { key }, field);
                }
            }
            _ => {}
        }
    }

    fn text(&mut self, text: &str) -> String {
        let text = self.secret_shapes.replace_all(text, format!("${{1}}{SCRUBBED}"));
        let text = self.guid.replace_all(&text, |found: &Captures| {
            let next = self.guids.len();
            let number = self.guids.entry(found[0].to_lowercase()).or_insert(next);
            format!("00000000-0000-0000-0000-{number:012}")
        });
        let parts: Vec<_> = text.split(&self.arm).map(|part| self.without_names(part)).collect();
        parts.join(AZURE)
    }

    /// Replaces each name where it is a word of its own, in one pass.
    fn without_names(&self, text: &str) -> String {
        let is_word = |start: usize, end: usize| {
            let before = text[..start].trim_end_matches("%2F");
            (before.len() < start || !before.ends_with(char::is_alphanumeric))
                && !text[end..].starts_with(char::is_alphanumeric)
        };
        let mut found: Vec<_> = (self.names.iter())
            .flat_map(|(name, stand_in)| name.find_iter(text).map(move |it| (it.range(), stand_in)))
            .filter(|(range, _)| is_word(range.start, range.end))
            .collect();
        found.sort_by_key(|(range, _)| range.start);
        let (mut clean, mut done) = (String::new(), 0);
        for (range, stand_in) in found {
            if range.start >= done {
                clean.extend([&text[done..range.start], stand_in]);
                done = range.end;
            }
        }
        clean + &text[done..]
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{SUBSCRIPTION_ID, TENANT_ID};

    #[test]
    fn keeps_the_shape_and_none_of_the_users_own() {
        let variables = Variables::from([("ARM_CLIENT_SECRET".into(), "a~secret".into())]);
        let mut value = json!({
            "a": format!("https://arm.test/subscriptions/{SUBSCRIPTION_ID}/RG-FLEET?api-version=1&s=x"),
            "b": format!("{TENANT_ID} of a.b@example.com sent a~secret and eyJ0.e30.x to aks-1, not aks-12"),
            "c": { format!("/{TENANT_ID}"): "MC_rg-fleet_aks-2 a%2Faks-0" },
            "createdBy": "someone",
            "kubeconfigs": [{ "name": "user", "value": "a2V5" }],
        });
        Scrubber::new(&Names::emulated(), "https://arm.test", &variables).scrub(&mut value);
        let guid = |number| format!("00000000-0000-0000-0000-00000000000{number}");
        let expected = json!({
            "a": format!("{AZURE}/subscriptions/{}/group-0?api-version=1&s=scrubbed", guid(0)),
            "b": format!("{} of scrubbed sent scrubbed and scrubbed to cluster-1, not aks-12", guid(1)),
            "c": { format!("/{}", guid(1)): "MC_group-0_cluster-2 a%2Fcluster-0" },
            "createdBy": "scrubbed",
            "kubeconfigs": [{ "name": "user", "value": "scrubbed" }],
        });
        assert_eq!(value, expected);
    }
}
