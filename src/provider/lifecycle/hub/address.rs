//! Where an object is: its fleet, its namespace if it has one, and its name.

use std::fmt;
use std::marker::PhantomData;

use super::HubType;
use crate::arm::ResourceId;
use crate::hub::Kind;
use crate::plugin::Value;
use crate::provider::schema::formats::{ArmId, Format, Name, ObjectName};
use crate::provider::schema::ids::{self, FLEET_ID, ID, NAME};
use crate::provider::schema::{Attribute, Field, Text};

pub const NAMESPACE: Attribute<Text> = Attribute::new("namespace");

const NAMESPACE_NAME: Name = Name(63);
/// A fleet's id has this many slashes.
const FLEET_SLASHES: usize = 8;

#[derive(Clone, Debug)]
pub struct Address {
    pub fleet: ResourceId,
    pub namespace: Option<String>,
    pub name: String,
    pub kind: Kind,
    noun: &'static str,
    collection: &'static str,
}

/// The id of an object of type `T`, as an argument.
pub struct HubId<T>(PhantomData<T>);

impl Address {
    pub fn new<T: HubType>(fleet: ResourceId, namespace: Option<String>, name: String) -> Self {
        Self {
            kind: T::KINDS.kind(namespace.as_deref()),
            fleet,
            namespace,
            name,
            noun: T::NOUN,
            collection: T::COLLECTION,
        }
    }

    pub fn fields<T: HubType>() -> [Field; 4] {
        let (noun, kinds) = (T::NOUN, T::KINDS);
        let scope = format!(
            "A namespace on the hub, in which to make a `{}`. Without one it is a `{}`.",
            kinds.namespaced.name, kinds.cluster.name
        );
        let id = format!("`{}`, which is also the id to import.", Self::pattern::<T>());
        [
            Field::text(
                NAME,
                ObjectName(T::LONGEST_NAME),
                format!("The {noun}'s name on the hub."),
            )
            .required()
            .forces_replacement(),
            fleet_with_hub().forces_replacement(),
            Field::text(NAMESPACE, NAMESPACE_NAME, scope).forces_replacement(),
            Field::output(ID, id).stable(),
        ]
        .map(|field| field.clone().arm(field.name))
    }

    pub fn pattern<T: HubType>() -> String {
        format!("<fleet id>/{}/[<namespace>/]<name>", T::COLLECTION)
    }

    /// The address in a configuration or state, if all of it is known.
    pub fn of<T: HubType>(value: &Value) -> Option<Self> {
        let namespace = NAMESPACE.of(value).parse().optional()?;
        Some(Self::new::<T>(ids::known(value, FLEET_ID)?, namespace, NAME.known(value)?.to_owned()))
    }

    /// The address in an argument that holds an id, if that is known.
    pub fn at<T: HubType>(value: &Value, argument: Attribute<Text>) -> Option<Self> {
        Self::parse::<T>(argument.known(value)?).ok()
    }

    pub fn parse<T: HubType>(id: &str) -> Result<Self, String> {
        let id = id.trim().trim_end_matches('/');
        let end = id.match_indices('/').nth(FLEET_SLASHES).map_or(id.len(), |(at, _)| at);
        let fleet = ArmId([ids::FLEET]).parse(&id[..end])?;
        let collection = T::COLLECTION;
        let (namespace, name) = match id[end..].splitn(5, '/').collect::<Vec<_>>()[..] {
            ["", word, name] if word.eq_ignore_ascii_case(collection) => (None, name),
            ["", word, namespace, name] if word.eq_ignore_ascii_case(collection) => {
                (Some(NAMESPACE_NAME.clean(namespace)?), name)
            }
            _ => return Err(format!("After the fleet's id must come /{collection}/ and a name.")),
        };
        Ok(Self::new::<T>(fleet, namespace, ObjectName(T::LONGEST_NAME).clean(name)?))
    }

    pub fn id(&self) -> String {
        format!("{}/{}/{}", self.fleet, self.collection, self.path())
    }

    /// The form of its id in which two are compared.
    pub fn key(&self) -> String {
        self.id().to_lowercase()
    }

    /// The values of [`Address::fields`].
    pub fn values(&self) -> Value {
        Value::object([
            NAME.is(self.name.clone()),
            FLEET_ID.is(self.fleet.to_string()),
            NAMESPACE.is(self.namespace.clone()),
            ID.is(self.id()),
        ])
    }

    /// `namespace/name`, or the name alone.
    pub fn path(&self) -> String {
        match &self.namespace {
            Some(namespace) => format!("{namespace}/{}", self.name),
            None => self.name.clone(),
        }
    }
}

impl<T> HubId<T> {
    pub fn new() -> Self {
        Self(PhantomData)
    }
}

impl<T: HubType> Format for HubId<T> {
    fn rule(&self) -> Option<String> {
        Some(format!("an id of the form `{}`", Address::pattern::<T>()))
    }

    fn clean(&self, text: &str) -> Result<String, String> {
        let why = |why| format!("The id of a {} is {}. {why}", T::NOUN, Address::pattern::<T>());
        Address::parse::<T>(text).map(|it| it.id()).map_err(why)
    }

    fn same(&self, one: &str, other: &str) -> bool {
        let key = |text| Address::parse::<T>(text).ok().map(|it| it.key());
        key(one).is_some_and(|one| Some(one) == key(other))
    }
}

/// As messages name the object, such as `placement "shop/web"`.
impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {:?}", self.noun, self.path())
    }
}

/// The argument that names the fleet.
pub fn fleet_with_hub() -> Field {
    Field::text(FLEET_ID, ArmId([ids::FLEET]), "The fleet. It needs a hub.").required()
}
