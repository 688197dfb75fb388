//! JSON schemas from the operations' types, for OpenAPI and MCP alike.

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde_json::{Map, Value};

pub(crate) fn settings() -> SchemaSettings {
    let settings = SchemaSettings::draft2020_12().with(|settings| settings.meta_schema = None);
    settings.with_transform(RecursiveTransform(tidy))
}

/// A schema that refers to no other, and apart from it the type's description.
pub(crate) fn standalone<T: JsonSchema>(settings: SchemaSettings) -> (Map<String, Value>, String) {
    let generator = settings.with(|settings| settings.inline_subschemas = true).into_generator();
    let mut schema = std::mem::take(generator.into_root_schema_for::<T>().ensure_object());
    schema.shift_remove("title");
    let description = schema.shift_remove("description").unwrap_or_default();
    (schema, description.as_str().unwrap_or_default().to_owned())
}

/// Clients know none of Rust's unsigned formats, and a comment's line breaks mean nothing.
fn tidy(schema: &mut Schema) {
    let format = schema.get("format").and_then(Value::as_str).unwrap_or_default().to_owned();
    if format.starts_with("uint") {
        schema.remove("format");
    }
    if format == "uint32" {
        schema.ensure_object().entry("maximum").or_insert(u32::MAX.into());
    }
    if let Some(Value::String(description)) = schema.get_mut("description") {
        *description = description.replace('\n', " ");
    }
}
