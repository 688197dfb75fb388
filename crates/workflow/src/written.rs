//! A recipe that a repository wrote, as the steps of a job.

use ci_heal_types::{Language, WrittenRecipe};

use crate::expression::{Object, Value};
use crate::step::Role;

pub(crate) fn find<'a>(
    recipes: &'a [WrittenRecipe],
    workflow: &str,
    id: &str,
) -> Option<&'a WrittenRecipe> {
    let is_in_workflow =
        |wanted: &String| wanted == workflow || workflow.ends_with(&format!("/{wanted}"));
    recipes
        .iter()
        .find(|recipe| recipe.job == id && recipe.workflow.as_ref().is_none_or(is_in_workflow))
}

/// The job that the recipe stands for, keeping the name, matrix and services of the one that it replaces, and each step's role.
pub(crate) fn job(recipe: &WrittenRecipe, replaced: &Value) -> (Value, Vec<Role>) {
    let set_up = |(language, version): (&Language, &String)| {
        let (action, input) = match language {
            Language::Rust => ("dtolnay/rust-toolchain@master", "toolchain"),
            Language::Python => ("actions/setup-python", "python-version"),
            Language::Node => ("actions/setup-node", "node-version"),
            Language::Go => ("actions/setup-go", "go-version"),
            Language::Java => ("actions/setup-java", "java-version"),
        };
        let with = Object::from_iter([(input, version.as_str())]);
        (
            Object::from_iter([("uses", Value::from(action)), ("with", with.into())]).into(),
            Role::Prepare,
        )
    };
    let run = |role: Role| {
        move |script: &String| (Value::from(Object::from_iter([("run", script.as_str())])), role)
    };
    let is_checkout = |step: &&Value| step.get("uses").to_text().starts_with("actions/checkout");
    let checkout = replaced.get("steps").items().iter().find(is_checkout).cloned();
    let checkout =
        checkout.unwrap_or_else(|| Object::from_iter([("uses", "actions/checkout")]).into());
    let (steps, roles): (Vec<Value>, Vec<Role>) = [(checkout, Role::Prepare)]
        .into_iter()
        .chain(recipe.tools.iter().map(set_up))
        .chain(recipe.prepare.iter().map(run(Role::Prepare)))
        .chain(recipe.check.iter().map(run(Role::Check)))
        .unzip();
    let mut job: Object = ["name", "if", "needs", "strategy", "services"]
        .map(|key| (key, replaced.get(key)))
        .into_iter()
        .collect();
    job.set("steps", steps);
    job.set(
        "env",
        recipe.env.iter().map(|(name, value)| (name, value.as_str())).collect::<Object>(),
    );
    job.set("container", recipe.image.as_deref().map(Value::from).unwrap_or_default());
    (job.into(), roles)
}
