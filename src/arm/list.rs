//! Lists, page by page.

use std::collections::HashSet;

use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_json::value::RawValue;
use url::Url;

use super::client::Call;
use super::http::Reply;
use super::pace::Lane;
use super::text::MIB;
use super::{Client, Collection, Deadline, Error, Pages, ResourceId};

const MOST_PAGES: usize = 2000;
const LARGEST_LIST: usize = 128 * MIB;

/// A parsed object takes ten times the memory of its text, so a page's are parsed one at a time.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Page<'a> {
    /// AKS calls its list of versions `values`.
    #[serde(alias = "values", borrow, default, deserialize_with = "null_as_empty")]
    value: Option<Vec<&'a RawValue>>,
    next_link: Option<String>,
}

fn null_as_empty<'a, D: Deserializer<'a>>(list: D) -> Result<Option<Vec<&'a RawValue>>, D::Error> {
    Ok(Some(Option::deserialize(list)?.unwrap_or_default()))
}

impl Pages {
    /// Hands each object of the next page, if there is one, to `visit`.
    pub async fn read_next(
        &mut self,
        client: &Client,
        deadline: &Deadline,
        mut visit: impl FnMut(Value),
    ) -> Result<(), Error> {
        let cloud = client.cloud(deadline).await?;
        let Collection { subscription, path, parameters } = &self.collection;
        let url = match &self.next_link {
            Some(link) => cloud.follow(link)?,
            None if self.is_done() => return Ok(()),
            None => {
                let mut url = cloud.url(path.iter().map(String::as_str), &client.api_version)?;
                url.query_pairs_mut().extend_pairs(parameters);
                url
            }
        };
        self.check_limits(&url)?;
        let mut call = Call::get(url, subscription, Lane::Read);
        let read = |reply: &Reply| Ok((read_page(reply, &mut visit)?, reply.body.len()));
        let (next_link, bytes) = client.send(&mut call, deadline, read).await?;
        self.visited.insert(call.url);
        self.next_link = next_link;
        self.bytes += bytes;
        Ok(())
    }

    fn check_limits(&self, next: &Url) -> Result<(), Error> {
        let problem = if self.visited.contains(next) {
            "leads back to a page that was already read".to_owned()
        } else if self.count() >= MOST_PAGES {
            format!("has over {MOST_PAGES} pages")
        } else if self.bytes > LARGEST_LIST {
            format!("is over {} MiB", LARGEST_LIST / MIB)
        } else {
            return Ok(());
        };
        Err(Error::Limit(format!("the list /{} {problem}", self.collection.path.join("/"))))
    }
}

/// Visits a page's objects, and returns the link to the next page.
fn read_page(reply: &Reply, visit: &mut impl FnMut(Value)) -> Result<Option<String>, Error> {
    let not_a_list = || reply.unexpected("the body is not a list, or is cut short");
    // Serde would also fill a struct from an array.
    let body = Some(reply.body.trim_ascii()).filter(|body| body.starts_with(b"{"));
    let page: Page<'_> =
        body.and_then(|it| serde_json::from_slice(it).ok()).ok_or_else(not_a_list)?;
    let next_link = page.next_link.filter(|link| !link.is_empty());
    // Taking this for an empty list could let a fleet that has members be deleted.
    if page.value.is_none() && next_link.is_none() {
        return Err(not_a_list());
    }
    for item in page.value.unwrap_or_default() {
        visit(reply.parse(item.get().as_bytes()).ok_or_else(not_a_list)?);
    }
    Ok(next_link)
}

/// The id of an object in a list.
fn id_of(item: &Value) -> Option<ResourceId> {
    item.get("id")?.as_str()?.parse().ok()
}

/// An object's lower-case name and its JSON text, which takes a tenth of the memory.
pub(super) fn named_text(item: &Value) -> Option<(String, Box<str>)> {
    Some((id_of(item)?.name().to_lowercase(), item.to_string().into()))
}

impl Client {
    /// Reads every page of a list. An object that a shifting list shows twice is returned once.
    pub async fn list(
        &self,
        collection: &Collection,
        deadline: &Deadline,
    ) -> Result<Vec<Value>, Error> {
        let mut all = Vec::new();
        self.list_each(collection, deadline, |item| all.push(item)).await?;
        Ok(all)
    }

    /// Like [`list`](Self::list), but hands each object to `visit` as it arrives, so that only what
    /// `visit` keeps stays in memory. After an error, what it has kept is not the whole list.
    pub async fn list_each(
        &self,
        collection: &Collection,
        deadline: &Deadline,
        mut visit: impl FnMut(Value),
    ) -> Result<(), Error> {
        let mut pages = Pages::new(collection.clone());
        let mut seen = HashSet::new();
        let mut visit_once = |item: Value| {
            if id_of(&item).is_none_or(|id| seen.insert(id)) {
                visit(item);
            }
        };
        while !pages.is_done() {
            pages.read_next(self, deadline, &mut visit_once).await?;
        }
        Ok(())
    }
}
