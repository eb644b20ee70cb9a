//! Lists, with their filters and pages.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde_json::{Value, json};
use url::form_urlencoded;
use uuid::Uuid;

use super::resources::mesh;
use super::{Arm, Call};
use crate::api::id::{Kind, ResourceId};
use crate::faults::Effect;
use crate::http::{ArmError, ArmResult, Reply, Request};
use crate::json::{Json, compact};

pub(super) enum Collection {
    /// Both parts are in lower case.
    Fleets {
        subscription: String,
        group: Option<String>,
    },
    Children(ResourceId, Kind),
}

type Filter = Box<dyn Fn(&Value) -> bool>;

impl Arm {
    pub(super) fn list(&self, call: Call<'_>, collection: &Collection) -> ArmResult {
        let request = call.request;
        let (kind, prefix) = self.scope(collection)?;
        let api = self.api_for(call, kind)?;
        let filter = self.filter(request, collection)?;
        let objects = self.store.under(kind, &prefix, &start_of_page(request)?);
        let entries = objects.filter(|(_, body)| filter(body)).filter_map(|(id, body)| {
            Some((id.key().strip_prefix(&prefix)?, id.name.as_str(), body))
        });
        self.page(call, entries, |body| self.view(kind, body, api))
    }

    /// One page of `entries`, each of which is the end of an object's key, its name and the object.
    pub(super) fn page<'a, T>(
        &self,
        call: Call<'_>,
        entries: impl Iterator<Item = (&'a str, &'a str, T)>,
        view: impl Fn(T) -> Value,
    ) -> ArmResult {
        let request = call.request;
        let page_size = page_size(request)?.min(self.settings.page_size.get());
        let from = start_of_page(request)?;
        let is_blank =
            self.settings.echo.empty_first_page && request.parameter("$skipToken").is_none();

        let mut entries = entries.filter(|(_, name, _)| {
            !matches!(call.effect, Some(Effect::OmitFromList { object }) if object.matches(name))
        });
        let page = entries.by_ref().take(if is_blank { 0 } else { page_size });
        let page: Vec<Value> = page.map(|(.., object)| view(object)).collect();
        let next = entries.next().map(|(key, ..)| key);

        // No key sorts after this, so the pages that a fault adds are empty.
        let past_the_end = format!("{}", char::MAX);
        let link = |origin, from: &str| next_link(origin, request, from);
        let next_link = match call.effect {
            Some(Effect::ForeignNextLink { url }) => {
                Some(link(&url.0, next.unwrap_or(&past_the_end)))
            }
            Some(Effect::EndlessPages { repeat: true }) => Some(link(&self.origin, &from)),
            Some(Effect::EndlessPages { repeat: false }) if next.is_none() => {
                Some(link(&self.origin, &format!("{past_the_end}{}", Uuid::new_v4())))
            }
            _ => next.map(|next| link(&self.origin, next)),
        };
        let mut body = compact(json!({ "nextLink": next_link }));
        body.set("/value", page);
        Ok(Reply::json(200, body))
    }

    /// The kind of a collection's objects, and the start that their keys share.
    fn scope(&self, collection: &Collection) -> ArmResult<(Kind, String)> {
        match collection {
            Collection::Fleets { subscription, group } => {
                Ok((Kind::Fleet, self.key_prefix(subscription, group.as_deref())?))
            }
            Collection::Children(fleet, kind) => {
                self.check_scope(&fleet.subscription, Some(&fleet.group))?;
                Ok((*kind, self.parent(fleet)?.child(*kind, "").key().into()))
            }
        }
    }

    /// The start that the keys in a subscription or a resource group share.
    pub(super) fn key_prefix(&self, subscription: &str, group: Option<&str>) -> ArmResult<String> {
        self.check_scope(subscription, group)?;
        let group = group.map(|group| format!("resourcegroups/{group}/"));
        Ok(format!("/subscriptions/{subscription}/{}", group.unwrap_or_default()))
    }

    fn filter(&self, request: &Request, collection: &Collection) -> ArmResult<Filter> {
        let Some(text) = request.parameter("$filter") else {
            return Ok(Box::new(|_| true));
        };
        let words: Vec<&str> = text.split_whitespace().collect();
        match (collection, &words[..]) {
            (Collection::Children(_, Kind::Gate), ["state", "eq", state]) => {
                let state = (*state).to_owned();
                Ok(Box::new(move |gate| gate.text("/properties/state") == Some(&state)))
            }
            (Collection::Children(fleet, Kind::Member), ["clusterMeshProfile", "eq", name]) => {
                let profile = fleet.child(Kind::Mesh, name);
                Ok(Box::new(move |member| mesh::profile_of(member).as_ref() == Some(&profile)))
            }
            (
                Collection::Children(fleet, Kind::Member),
                ["clusterMeshProfile.Selector", "eq", name],
            ) => {
                let selector = mesh::selector_of(self.stored(&fleet.child(Kind::Mesh, name))?);
                Ok(Box::new(move |member| mesh::selects(selector.as_ref(), member)))
            }
            _ => Err(ArmError::invalid(format!("The filter '{text}' is not supported here."))),
        }
    }
}

fn page_size(request: &Request) -> ArmResult<usize> {
    request.parameter("$top").map_or(Ok(usize::MAX), |top| {
        let top = top.parse().ok().filter(|top| *top > 0);
        top.ok_or_else(|| ArmError::invalid("$top must be a whole number from 1."))
    })
}

/// The end of the key that the page starts at.
pub(super) fn start_of_page(request: &Request) -> ArmResult<String> {
    let token = request.parameter("$skipToken").unwrap_or_default();
    let key = URL_SAFE_NO_PAD.decode(token.trim_start_matches('~')).ok();
    key.and_then(|key| String::from_utf8(key).ok())
        .ok_or_else(|| ArmError::invalid("$skipToken is invalid."))
}

fn next_link(origin: &str, request: &Request, from: &str) -> String {
    let kept = form_urlencoded::parse(request.query.as_bytes())
        .filter(|(name, _)| !name.eq_ignore_ascii_case("$skipToken"));
    let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(kept).finish();
    // The tilde keeps the token for the first key from being empty.
    format!("{origin}{}?{query}&%24skipToken=~{}", request.path, URL_SAFE_NO_PAD.encode(from))
}
