//! Values to and from MessagePack, the form in which they cross the wire.

use std::borrow::Borrow;
use std::convert::Infallible;

use rmp::encode::{
    ByteBuf, ValueWriteError, write_array_len, write_bool, write_map_len, write_nil, write_sint,
    write_str,
};
use rmpv::ValueRef as PackedRef;

use super::{Diagnostic, LazyList, Type, Value};

/// Extension 0, with one byte that nothing reads.
const UNKNOWN: [u8; 3] = [0xd4, 0, 0];

/// Reads a value of type `ty`. No bytes at all stand for null.
pub fn decode(mut bytes: &[u8], ty: &Type) -> Result<Value, Diagnostic> {
    if bytes.is_empty() {
        return Ok(Value::Null);
    }
    rmpv::decode::read_value_ref(&mut bytes)
        .map_err(|error| error.to_string())
        .and_then(|packed| unpack(&packed, ty))
        .map_err(|cause| Diagnostic::bug(format!("A value from the CLI cannot be read: {cause}.")))
}

fn unpack(packed: &PackedRef, ty: &Type) -> Result<Value, String> {
    Ok(match (packed, ty) {
        (PackedRef::Nil, _) => Value::Null,
        // Extension 0 is a plain unknown and 12 a refined one.
        (PackedRef::Ext(..), _) => Value::Unknown,
        (PackedRef::Boolean(flag), Type::Bool) => Value::Bool(*flag),
        (PackedRef::Integer(number), Type::Number) => Value::number(number.to_string()),
        (PackedRef::F32(number), Type::Number) => Value::number(number.to_string()),
        (PackedRef::F64(number), Type::Number) => Value::number(number.to_string()),
        (PackedRef::String(_), Type::Number) => Value::number(text(packed)?.to_owned()),
        (PackedRef::String(_), Type::String) => text(packed)?.into(),
        (PackedRef::Array(items), Type::List(item) | Type::Set(item)) => {
            Value::List(items.iter().map(|packed| unpack(packed, item)).collect::<Result<_, _>>()?)
        }
        (PackedRef::Array(items), Type::Tuple(types)) => Value::List(
            items.iter().zip(types).map(|(item, ty)| unpack(item, ty)).collect::<Result<_, _>>()?,
        ),
        (PackedRef::Array(pair), Type::Dynamic) => {
            let [PackedRef::Binary(notation), inner] = pair.as_slice() else {
                return Err("a dynamic value lacks its type".to_owned());
            };
            unpack(inner, &serde_json::from_slice(notation).map_err(|error| error.to_string())?)?
        }
        (PackedRef::Map(entries), Type::Map(item)) => unpack_entries(entries, |_| Some(item))?,
        (PackedRef::Map(entries), Type::Object(types)) => {
            unpack_entries(entries, |name| types.get(name))?
        }
        _ => return Err(format!("expected {ty:?}")),
    })
}

fn unpack_entries<'a>(
    entries: &[(PackedRef, PackedRef)],
    type_of: impl Fn(&str) -> Option<&'a Type>,
) -> Result<Value, String> {
    let unpacked = entries.iter().map(|(key, packed)| {
        let key = text(key)?;
        let ty = type_of(key).ok_or_else(|| format!("{key} is not in the schema"))?;
        Ok((key.to_owned(), unpack(packed, ty)?))
    });
    unpacked.collect::<Result<_, String>>().map(Value::Map)
}

fn text<'a>(packed: &'a PackedRef) -> Result<&'a str, String> {
    match packed {
        PackedRef::String(text) => text.as_str(),
        _ => None,
    }
    .ok_or_else(|| "expected UTF-8 text".to_owned())
}

/// Writes a value of type `ty`. An object gets exactly its type's attributes, null where absent.
pub fn encode(value: &Value, ty: &Type, list: Option<LazyList>) -> Vec<u8> {
    let mut bytes = ByteBuf::new();
    let Ok(()) = pack(&mut bytes, value, ty, list);
    bytes.into_vec()
}

fn pack(
    to: &mut ByteBuf,
    value: &Value,
    ty: &Type,
    mut list: Option<LazyList>,
) -> Result<(), ValueWriteError<Infallible>> {
    match (value, ty) {
        (Value::Null, _) => write_nil(to).map_err(ValueWriteError::InvalidMarkerWrite)?,
        (Value::Unknown, _) => to.as_mut_vec().extend(UNKNOWN),
        (Value::Bool(flag), _) => {
            write_bool(to, *flag).map_err(ValueWriteError::InvalidMarkerWrite)?
        }
        (Value::Int(number), _) => _ = write_sint(to, *number)?,
        (Value::Decimal(text) | Value::String(text), _) => write_str(to, text)?,
        (Value::List(items), _) => pack_items(to, items.iter(), ty)?,
        (Value::Map(_), Type::Object(types)) => {
            write_map_len(to, types.len() as u32)?;
            for (name, ty) in types {
                write_str(to, name)?;
                match list.take_if(|it| it.attribute == name) {
                    Some(list) => pack_items(to, list.items, ty)?,
                    None => pack(to, value.get(name), ty, None)?,
                }
            }
        }
        (Value::Map(entries), _) => {
            write_map_len(to, entries.len() as u32)?;
            for (key, item) in entries {
                write_str(to, key)?;
                pack(to, item, item_type(ty), None)?;
            }
        }
    }
    Ok(())
}

fn pack_items(
    to: &mut ByteBuf,
    mut items: impl ExactSizeIterator<Item = impl Borrow<Value>>,
    ty: &Type,
) -> Result<(), ValueWriteError<Infallible>> {
    write_array_len(to, items.len() as u32)?;
    items.try_for_each(|item| pack(to, item.borrow(), item_type(ty), None))
}

fn item_type(ty: &Type) -> &Type {
    match ty {
        Type::List(item) | Type::Set(item) | Type::Map(item) => item,
        _ => ty,
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::{btree_map, vec};
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn sample_type() -> Type {
        Type::object([("sizes", Type::list(Type::Number)), ("tags", Type::map(Type::String))])
    }

    fn or_absent(known: impl Strategy<Value = Value>) -> impl Strategy<Value = Value> {
        prop_oneof![1 => Just(Value::Null), 1 => Just(Value::Unknown), 4 => known]
    }

    fn sample_value() -> impl Strategy<Value = Value> {
        let number = prop_oneof![
            any::<i64>().prop_map(Value::Int),
            "[1-9]\\.[0-9]{0,30}[1-9]".prop_map(Value::Decimal)
        ];
        let sizes = vec(or_absent(number), 0..4).prop_map(Value::List);
        let tags = btree_map(".*", or_absent(".*".prop_map(Value::String)), 0..4);
        (or_absent(sizes), or_absent(tags.prop_map(Value::Map)))
            .prop_map(|(sizes, tags)| Value::object([("sizes", sizes), ("tags", tags)]))
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(6), ..Default::default() })]

        #[test]
        fn a_value_survives_the_wire(value in sample_value()) {
            prop_assert_eq!(decode(&encode(&value, &sample_type(), None), &sample_type()), Ok(value));
        }

        #[test]
        fn a_cut_off_value_is_an_error(value in sample_value(), cut in any::<prop::sample::Index>()) {
            let bytes = encode(&value, &sample_type(), None);
            prop_assert!(decode(&bytes[..=cut.index(bytes.len() - 1)], &sample_type()).is_err());
        }
    }

    #[test]
    fn a_lazy_list_is_written_in_its_place() {
        let sizes = [Value::Int(1), Value::Unknown];
        let list = LazyList { attribute: "sizes", items: Box::new(sizes.clone().into_iter()) };
        let with = |sizes| Value::object([("sizes", sizes), ("tags", Value::Null)]);
        let bytes = encode(&with(Value::Null), &sample_type(), Some(list));
        assert_eq!(decode(&bytes, &sample_type()), Ok(with(Value::list(sizes))));
    }

    #[test]
    fn a_whole_float_is_an_integer_and_a_fraction_is_not() {
        assert_eq!(unpack(&PackedRef::F64(3.0), &Type::Number), Ok(Value::Int(3)));
        assert_eq!(unpack(&PackedRef::F64(2.5), &Type::Number), Ok(Value::Decimal("2.5".into())));
    }

    #[test]
    fn a_long_run_of_zeros_becomes_an_exponent() {
        let zeros = "0".repeat(999_999);
        for (sent, kept) in [
            (format!("1{zeros}"), "1e999999"),
            (format!("-1205{zeros}"), "-1.205e1000002"),
            (format!("0.{zeros}25"), "2.5e-1000000"),
            ("100000000000000000000".to_owned(), "100000000000000000000"),
        ] {
            let read = unpack(&sent.as_str().into(), &Type::Number);
            assert_eq!(read, Ok(Value::Decimal(kept.into())));
        }
        assert_eq!(
            unpack(&PackedRef::F64(1e300), &Type::Number),
            Ok(Value::Decimal("1e300".into()))
        );
    }

    #[test]
    fn a_dynamic_value_is_read_by_the_type_that_it_brings() {
        let items = PackedRef::Array(vec!["0.1".into(), "0.1".into(), PackedRef::Ext(12, &[0])]);
        let notation = br#"["tuple",["number","string","bool"]]"#;
        assert_eq!(
            unpack(&PackedRef::Array(vec![PackedRef::Binary(notation), items]), &Type::Dynamic),
            Ok(Value::list([Value::Decimal("0.1".into()), "0.1".into(), Value::Unknown]))
        );
    }
}
