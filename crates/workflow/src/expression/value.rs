//! The values of expressions and of workflow YAML, with GitHub's coercions.

use std::cmp::Ordering;
use std::sync::Arc;

use indexmap::IndexMap;

/// A value of the expression language.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Value {
    /// `null`, and every missing property.
    #[default]
    Null,
    /// `true` or `false`.
    Bool(bool),
    /// Any number.
    Number(f64),
    /// Text.
    String(Arc<str>),
    /// A list.
    Array(Arc<Vec<Value>>),
    /// A map.
    Object(Arc<Object>),
    /// Something that only GitHub knows, such as a variable or the output of an action that we skip. It prints as nothing.
    Unknown,
}

/// A map that keeps its order and ignores the case of its keys.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Object {
    /// By folded key: the key as written, and the value.
    entries: IndexMap<String, (String, Value)>,
    is_open: bool,
}

impl Object {
    /// Makes missing keys unknown, not null.
    pub(crate) fn open(mut self) -> Self {
        self.is_open = true;
        self
    }

    /// The value of a key.
    pub fn get(&self, key: &str) -> &Value {
        match self.entries.get(&fold_case(key)) {
            Some((_, value)) => value,
            None if self.is_open => &Value::Unknown,
            None => &Value::Null,
        }
    }

    pub(crate) fn contains(&self, key: &str) -> bool {
        self.entries.contains_key(&fold_case(key))
    }

    pub(crate) fn set(&mut self, key: &str, value: impl Into<Value>) {
        self.entries.insert(fold_case(key), (key.to_owned(), value.into()));
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.entries.values().map(|(key, value)| (key.as_str(), value))
    }
}

impl<K: AsRef<str>, V: Into<Value>> FromIterator<(K, V)> for Object {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(entries: I) -> Self {
        let mut object = Self::default();
        entries.into_iter().for_each(|(key, value)| object.set(key.as_ref(), value));
        object
    }
}

impl Value {
    /// A property of an object; null for anything else.
    pub(crate) fn get(&self, key: &str) -> &Self {
        match self {
            Self::Object(object) => object.get(key),
            Self::Unknown => &Self::Unknown,
            _ => &Self::Null,
        }
    }

    pub(crate) fn as_object(&self) -> Option<&Object> {
        if let Self::Object(object) = self { Some(object) } else { None }
    }

    pub(crate) fn entries(&self) -> impl Iterator<Item = (&str, &Self)> {
        self.as_object().into_iter().flat_map(Object::iter)
    }

    /// The items of a list. Workflows write a list of one as the item alone.
    pub(crate) fn items(&self) -> &[Self] {
        match self {
            Self::Array(items) => items,
            Self::Null => &[],
            single => std::slice::from_ref(single),
        }
    }

    pub(crate) fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    pub(crate) fn is_unknown(&self) -> bool {
        matches!(self, Self::Unknown)
    }

    pub(crate) fn is_primitive(&self) -> bool {
        !matches!(self, Self::Array(_) | Self::Object(_))
    }

    pub(crate) fn is_truthy(&self) -> bool {
        match self {
            Self::Null | Self::Unknown => false,
            Self::Bool(flag) => *flag,
            Self::Number(number) => *number != 0.0 && !number.is_nan(),
            Self::String(text) => !text.is_empty(),
            Self::Array(_) | Self::Object(_) => true,
        }
    }

    /// The value as it is spliced into a script.
    pub(crate) fn to_text(&self) -> String {
        match self {
            Self::Null | Self::Unknown => String::new(),
            Self::Bool(flag) => flag.to_string(),
            Self::Number(number) => format_number(*number),
            Self::String(text) => text.to_string(),
            Self::Array(_) => "Array".to_owned(),
            Self::Object(_) => "Object".to_owned(),
        }
    }

    /// The text of a scalar, unless it is empty.
    pub(crate) fn non_empty(&self) -> Option<String> {
        Some(self.to_text()).filter(|text| self.is_primitive() && !text.is_empty())
    }

    pub(crate) fn to_number(&self) -> f64 {
        match self {
            Self::Null => 0.0,
            Self::Bool(flag) => f64::from(*flag),
            Self::Number(number) => *number,
            Self::String(text) if text.trim().is_empty() => 0.0,
            Self::String(text) => parse_number(text.trim()).unwrap_or(f64::NAN),
            _ => f64::NAN,
        }
    }

    /// GitHub's ordering: strings ignore case, collections equal only themselves, and mixed types compare as numbers.
    pub(crate) fn compare(&self, other: &Self) -> Option<Ordering> {
        match (self, other) {
            (Self::String(left), Self::String(right)) => {
                Some(fold_case(left).cmp(&fold_case(right)))
            }
            (Self::Array(left), Self::Array(right)) => {
                Arc::ptr_eq(left, right).then_some(Ordering::Equal)
            }
            (Self::Object(left), Self::Object(right)) => {
                Arc::ptr_eq(left, right).then_some(Ordering::Equal)
            }
            _ => self.to_number().partial_cmp(&other.to_number()),
        }
    }

    /// Every scalar inside the value, in order.
    pub(crate) fn scalars(&self) -> Vec<&Self> {
        match self {
            Self::Array(items) => items.iter().flat_map(Self::scalars).collect(),
            Self::Object(object) => object.iter().flat_map(|(_, value)| value.scalars()).collect(),
            scalar => vec![scalar],
        }
    }

    /// The value as JSON.
    pub fn to_json(&self) -> serde_json::Value {
        match self {
            Self::Null | Self::Unknown => serde_json::Value::Null,
            Self::Bool(flag) => (*flag).into(),
            Self::Number(number) => format_number(*number).parse().unwrap_or_default(),
            Self::String(text) => text.as_ref().into(),
            Self::Array(items) => items.iter().map(Self::to_json).collect(),
            Self::Object(object) => {
                object.iter().map(|(key, value)| (key, value.to_json())).collect()
            }
        }
    }
}

/// .NET's ordinal upper case: one character for one, and the dotless i stays itself.
pub(crate) fn fold_case(text: &str) -> String {
    let fold = |letter: char| {
        let mut upper = letter.to_uppercase();
        if letter == 'ı' || upper.len() > 1 { letter } else { upper.next().unwrap_or(letter) }
    };
    if text.is_ascii() { text.to_ascii_uppercase() } else { text.chars().map(fold).collect() }
}

pub(crate) fn parse_number(text: &str) -> Option<f64> {
    let in_radix = |digits: &str, radix| u32::from_str_radix(digits, radix).ok().map(f64::from);
    match text.split_at_checked(2) {
        Some(("0x", digits)) => in_radix(digits, 16),
        Some(("0o", digits)) => in_radix(digits, 8),
        _ if matches!(text, "NaN" | "Infinity" | "+Infinity" | "-Infinity") => text.parse().ok(),
        _ if text.bytes().all(|byte| byte.is_ascii_digit() || b"+-.eE".contains(&byte)) => {
            text.parse().ok()
        }
        _ => None,
    }
}

/// Fifteen significant digits, as the runner prints.
fn format_number(number: f64) -> String {
    if number.is_infinite() {
        return if number > 0.0 { "Infinity" } else { "-Infinity" }.to_owned();
    }
    let rounded: f64 = format!("{number:.14e}").parse().unwrap_or(number);
    (rounded + 0.0).to_string()
}

impl From<serde_json::Value> for Value {
    fn from(json: serde_json::Value) -> Self {
        match json {
            serde_json::Value::Null => Self::Null,
            serde_json::Value::Bool(flag) => Self::Bool(flag),
            serde_json::Value::Number(number) => Self::Number(number.as_f64().unwrap_or(f64::NAN)),
            serde_json::Value::String(text) => text.into(),
            serde_json::Value::Array(items) => {
                items.into_iter().map(Self::from).collect::<Vec<_>>().into()
            }
            serde_json::Value::Object(entries) => entries.into_iter().collect::<Object>().into(),
        }
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::String(text.into())
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        Self::String(text.into())
    }
}

impl From<&Value> for Value {
    fn from(value: &Value) -> Self {
        value.clone()
    }
}

impl From<Vec<Value>> for Value {
    fn from(items: Vec<Value>) -> Self {
        Self::Array(Arc::new(items))
    }
}

impl From<Object> for Value {
    fn from(object: Object) -> Self {
        Self::Object(Arc::new(object))
    }
}
