//! The bridge to serde: typed values from [`Json`], with the field named in each error.

use std::fmt;

use serde::de::{self, DeserializeOwned, DeserializeSeed, Deserializer, Error as _, Visitor};
use serde::{Deserialize, Serialize, Serializer, forward_to_deserialize_any};

use super::{Json, Object};

/// Why a value does not fit a type.
#[derive(Debug)]
pub struct DecodeError {
    field: Vec<String>,
    problem: String,
}

impl DecodeError {
    fn inside(mut self, field: impl ToString) -> Self {
        self.field.insert(0, field.to_string());
        self
    }
}

impl fmt::Display for DecodeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.field.is_empty() {
            write!(f, "field `{}`: ", self.field.join("."))?;
        }
        f.write_str(&self.problem)
    }
}

impl std::error::Error for DecodeError {}

impl de::Error for DecodeError {
    fn custom<T: fmt::Display>(problem: T) -> Self {
        Self { field: Vec::new(), problem: problem.to_string() }
    }
}

/// How strings are read.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Cells {
    /// A string is a string.
    Typed,
    /// As in CSV: a string becomes the number, flag or list that the type asks for.
    Text,
}

impl Json {
    /// This value as a `T`.
    pub fn decode<T: DeserializeOwned>(self) -> Result<T, DecodeError> {
        self.decode_cells(Cells::Typed)
    }

    pub(crate) fn decode_cells<T: DeserializeOwned>(self, cells: Cells) -> Result<T, DecodeError> {
        T::deserialize(Decoder(self, cells))
    }
}

struct Decoder(Json, Cells);

impl Decoder {
    /// Reads a text cell as JSON, where the type wants something other than text.
    fn typed(self) -> Self {
        let Self(Json::String(cell), Cells::Text) = &self else { return self };
        let cell = cell.trim().trim_start_matches('+');
        let parsed = Json::parse(cell).or_else(|_| Json::parse(&cell.to_ascii_lowercase())).ok();
        let loose =
            || cell.parse::<i64>().map(Json::from).or_else(|_| cell.parse::<f64>().map(Json::from)).ok();
        parsed.or_else(loose).map_or(self, |value| Self(value, Cells::Typed))
    }
}

macro_rules! from_typed_cell {
    ($($method:ident)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, DecodeError> {
            self.typed().deserialize_any(visitor)
        }
    )*};
}

impl<'de> Deserializer<'de> for Decoder {
    type Error = DecodeError;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, DecodeError> {
        match self.0 {
            Json::Null => visitor.visit_unit(),
            Json::Bool(value) => visitor.visit_bool(value),
            Json::String(text) => visitor.visit_string(text),
            Json::Number(number) => match number.as_str().parse::<i128>() {
                Ok(whole) if u64::try_from(whole).is_ok() => visitor.visit_u64(whole as u64),
                Ok(whole) if i64::try_from(whole).is_ok() => visitor.visit_i64(whole as i64),
                _ => visitor.visit_f64(number.to_f64()),
            },
            Json::Array(items) => {
                let mut items = Items(items.into_iter().enumerate(), self.1);
                let value = visitor.visit_seq(&mut items)?;
                if items.0.len() > 0 { Err(DecodeError::custom("the list is too long")) } else { Ok(value) }
            }
            Json::Object(object) => visitor.visit_map(Fields::new(object, self.1)),
        }
    }

    fn deserialize_i128<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, DecodeError> {
        match self.typed() {
            Self(Json::Number(number), _) if number.is_integer() => match number.as_str().parse() {
                Ok(signed) => visitor.visit_i128(signed),
                Err(_) => visitor.visit_u128(number.as_str().parse().map_err(DecodeError::custom)?),
            },
            other => other.deserialize_any(visitor),
        }
    }

    fn deserialize_u128<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, DecodeError> {
        self.deserialize_i128(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, DecodeError> {
        match &self {
            Self(Json::Null, _) => visitor.visit_none(),
            Self(Json::String(cell), Cells::Text) if cell.trim().is_empty() => visitor.visit_none(),
            _ => visitor.visit_some(self),
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &str,
        visitor: V,
    ) -> Result<V::Value, DecodeError> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, DecodeError> {
        match self.0 {
            Json::String(name) => {
                let alike = variants.iter().find(|variant| variant.eq_ignore_ascii_case(name.trim()));
                let loose = alike.filter(|_| self.1 == Cells::Text && !variants.contains(&name.as_str()));
                visitor.visit_enum(de::value::StrDeserializer::new(loose.copied().unwrap_or(&name)))
            }
            Json::Object(object) => {
                visitor.visit_enum(de::value::MapAccessDeserializer::new(Fields::new(object, self.1)))
            }
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        _: &[&str],
        visitor: V,
    ) -> Result<V::Value, DecodeError> {
        self.typed().deserialize_any(visitor)
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, _: usize, visitor: V) -> Result<V::Value, DecodeError> {
        self.typed().deserialize_any(visitor)
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, DecodeError> {
        visitor.visit_unit()
    }

    from_typed_cell! {
        deserialize_bool deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64 deserialize_u8
        deserialize_u16 deserialize_u32 deserialize_u64 deserialize_f32 deserialize_f64 deserialize_seq
        deserialize_map
    }

    forward_to_deserialize_any! { char str string bytes byte_buf unit unit_struct tuple_struct identifier }
}

struct Items(std::iter::Enumerate<std::vec::IntoIter<Json>>, Cells);

impl<'de> de::SeqAccess<'de> for Items {
    type Error = DecodeError;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, DecodeError> {
        let Some((at, item)) = self.0.next() else { return Ok(None) };
        seed.deserialize(Decoder(item, self.1)).map(Some).map_err(|error| error.inside(at))
    }
}

struct Fields {
    rest: std::vec::IntoIter<(String, Json)>,
    current: (String, Json),
    cells: Cells,
}

impl Fields {
    fn new(object: Object, cells: Cells) -> Self {
        Self { rest: object.into_iter(), current: Default::default(), cells }
    }
}

impl<'de> de::MapAccess<'de> for Fields {
    type Error = DecodeError;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, DecodeError> {
        let Some(field) = self.rest.next() else { return Ok(None) };
        self.current = field;
        // A key is text even where the map's key type is a number.
        seed.deserialize(Decoder(self.current.0.as_str().into(), Cells::Text)).map(Some)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, DecodeError> {
        let (key, value) = std::mem::take(&mut self.current);
        seed.deserialize(Decoder(value, self.cells)).map_err(|error| error.inside(key))
    }
}

/// The field names of `T`, if it is a plain struct.
pub(crate) fn field_names<T: DeserializeOwned>() -> &'static [&'static str] {
    struct Probe<'a>(&'a mut &'static [&'static str]);

    impl<'de> Deserializer<'de> for Probe<'_> {
        type Error = DecodeError;

        fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, DecodeError> {
            Err(DecodeError::custom("only probing"))
        }

        fn deserialize_struct<V: Visitor<'de>>(
            self,
            _: &str,
            fields: &'static [&'static str],
            visitor: V,
        ) -> Result<V::Value, DecodeError> {
            *self.0 = fields;
            self.deserialize_any(visitor)
        }

        forward_to_deserialize_any! {
            bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit
            unit_struct newtype_struct seq tuple tuple_struct map enum identifier ignored_any
        }
    }

    let mut names: &[&str] = &[];
    let _ = T::deserialize(Probe(&mut names));
    names
}

/// Through serde, a number that no Rust integer holds becomes the nearest float.
impl Serialize for Json {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Null => serializer.serialize_unit(),
            Self::Bool(value) => serializer.serialize_bool(*value),
            Self::Number(number) => match (number.as_str().parse(), number.as_str().parse()) {
                (Ok(small), _) => serializer.serialize_i64(small),
                (_, Ok(large)) => serializer.serialize_i128(large),
                _ => serializer.serialize_f64(number.to_f64()),
            },
            Self::String(text) => serializer.serialize_str(text),
            Self::Array(items) => serializer.collect_seq(items),
            Self::Object(object) => object.serialize(serializer),
        }
    }
}

impl Serialize for Object {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter())
    }
}

impl<'de> Deserialize<'de> for Json {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        serde_json::Value::deserialize(deserializer).map(Into::into)
    }
}

impl<'de> Deserialize<'de> for Object {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Json::deserialize(deserializer)?.into_object().ok_or_else(|| D::Error::custom("expected an object"))
    }
}
