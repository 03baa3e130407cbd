//! JSON that survives hashing: numbers keep their digits, keys keep their order, and a repeated key
//! is refused. It does not depend on which features of serde_json a user turns on.

mod decode;
mod digest;
mod parse;
mod write;

pub use decode::DecodeError;
pub(crate) use decode::{Cells, field_names};
pub use digest::digest;
pub(crate) use digest::{digest_parts, from_hex, short_digest, to_hex};
pub use parse::ParseError;
pub(crate) use write::write_string;

use serde::Serialize;

/// A JSON value. `Display` writes it compactly, with keys and numbers as they came.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Json {
    /// `null`.
    #[default]
    Null,
    /// `true` or `false`.
    Bool(bool),
    /// A number, as written.
    Number(Number),
    /// A string.
    String(String),
    /// An array.
    Array(Vec<Json>),
    /// An object.
    Object(Object),
}

/// A finite JSON number of any size, kept as its text.
#[derive(Clone, Debug, PartialEq)]
pub struct Number(Box<str>);

impl Number {
    /// The number as written.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The nearest float.
    pub fn to_f64(&self) -> f64 {
        self.0.parse().unwrap_or(f64::NAN)
    }

    fn is_integer(&self) -> bool {
        !self.0.bytes().any(|byte| matches!(byte, b'.' | b'e' | b'E'))
    }
}

/// An object's fields, in order. Looking one up is linear in their number.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Object(Vec<(String, Json)>);

impl Object {
    /// An object with no fields.
    pub fn new() -> Self {
        Self::default()
    }

    /// This object with `key` set.
    pub fn with(mut self, key: &str, value: impl Into<Json>) -> Self {
        self.insert(key, value);
        self
    }

    /// Sets `key`, keeping its place if it has one.
    pub fn insert(&mut self, key: impl Into<String>, value: impl Into<Json>) {
        let key = key.into();
        match self.get_mut(&key) {
            Some(old) => *old = value.into(),
            None => self.0.push((key, value.into())),
        }
    }

    /// The value of `key`.
    pub fn get(&self, key: &str) -> Option<&Json> {
        self.0.iter().find(|(name, _)| name == key).map(|(_, value)| value)
    }

    /// The value of `key`, to change.
    pub fn get_mut(&mut self, key: &str) -> Option<&mut Json> {
        self.0.iter_mut().find(|(name, _)| name == key).map(|(_, value)| value)
    }

    /// Takes `key` out.
    pub fn remove(&mut self, key: &str) -> Option<Json> {
        let at = self.0.iter().position(|(name, _)| name == key)?;
        Some(self.0.remove(at).1)
    }

    /// The fields in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &Json)> {
        self.0.iter().map(|(key, value)| (key.as_str(), value))
    }

    /// Whether there are no fields.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// An object of fields whose keys are known to differ.
    pub(crate) fn from_distinct(fields: Vec<(String, Json)>) -> Self {
        Self(fields)
    }
}

impl IntoIterator for Object {
    type Item = (String, Json);
    type IntoIter = std::vec::IntoIter<(String, Json)>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl Json {
    /// Any serialisable value as JSON.
    pub fn encode(value: &(impl Serialize + ?Sized)) -> Result<Self, DecodeError> {
        use serde::de::Error as _;
        match serde_json::to_value(value) {
            Ok(value) => Ok(value.into()),
            // Only the text form holds 128-bit integers.
            Err(_) => Self::parse(&serde_json::to_string(value).map_err(DecodeError::custom)?)
                .map_err(DecodeError::custom),
        }
    }

    /// The text, if this is a string.
    pub fn as_str(&self) -> Option<&str> {
        if let Self::String(text) = self { Some(text) } else { None }
    }

    /// The value, if this is a whole number that fits.
    pub fn as_u64(&self) -> Option<u64> {
        if let Self::Number(number) = self { number.0.parse().ok() } else { None }
    }

    /// The nearest float, if this is a number.
    pub fn as_f64(&self) -> Option<f64> {
        if let Self::Number(number) = self { Some(number.to_f64()) } else { None }
    }

    /// The items, if this is an array.
    pub fn as_array(&self) -> Option<&[Json]> {
        if let Self::Array(items) = self { Some(items) } else { None }
    }

    /// The fields, if this is an object.
    pub fn as_object(&self) -> Option<&Object> {
        if let Self::Object(object) = self { Some(object) } else { None }
    }

    /// The fields, if this is an object.
    pub fn into_object(self) -> Option<Object> {
        if let Self::Object(object) = self { Some(object) } else { None }
    }

    /// Whether this is `null`.
    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    /// Takes the value of `key` out of an object; `null` if there is none.
    pub fn take(&mut self, key: &str) -> Json {
        if let Self::Object(object) = self { object.remove(key).unwrap_or_default() } else { Self::Null }
    }

    /// The value as a judge reads it: a string as it is, `null` as nothing, and the rest indented
    /// with sorted keys, so that a `HashMap` gives the same text on every run.
    pub fn into_text(self) -> String {
        match self {
            Self::Null => String::new(),
            Self::String(text) => text,
            other => other.pretty(),
        }
    }
}

/// A missing key gives `null`.
impl std::ops::Index<&str> for Json {
    type Output = Json;

    fn index(&self, key: &str) -> &Json {
        self.as_object().and_then(|object| object.get(key)).unwrap_or(&Json::Null)
    }
}

/// A missing item gives `null`.
impl std::ops::Index<usize> for Json {
    type Output = Json;

    fn index(&self, at: usize) -> &Json {
        self.as_array().and_then(|items| items.get(at)).unwrap_or(&Json::Null)
    }
}

macro_rules! json_from {
    ($($source:ty => |$value:ident| $json:expr,)*) => {$(
        impl From<$source> for Json {
            fn from($value: $source) -> Self {
                $json
            }
        }
    )*};
}

json_from! {
    bool => |value| Json::Bool(value),
    &str => |value| Json::String(value.to_owned()),
    String => |value| Json::String(value),
    Object => |value| Json::Object(value),
    u64 => |value| Json::Number(Number(value.to_string().into())),
    i64 => |value| Json::Number(Number(value.to_string().into())),
    f64 => |value| serde_json::Value::from(value).into(),
}

impl<T: Into<Json>> From<Vec<T>> for Json {
    fn from(items: Vec<T>) -> Self {
        Self::Array(items.into_iter().map(Into::into).collect())
    }
}

impl<T: Into<Json>> From<Option<T>> for Json {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

impl From<serde_json::Value> for Json {
    fn from(value: serde_json::Value) -> Self {
        use serde_json::Value;
        match value {
            Value::Null => Self::Null,
            Value::Bool(value) => Self::Bool(value),
            Value::Number(number) => Self::Number(Number(number.to_string().into())),
            Value::String(text) => Self::String(text),
            Value::Array(items) => items.into(),
            Value::Object(fields) => {
                Self::Object(Object(fields.into_iter().map(|(key, value)| (key, value.into())).collect()))
            }
        }
    }
}
