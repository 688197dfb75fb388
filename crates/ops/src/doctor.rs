//! Checks each thing that a heal relies on, and says how to mend it.

use std::sync::Arc;

use ci_heal_engine::Repairer;
use ci_heal_github::Client;
use ci_heal_proof::Backends;
use ci_heal_sandbox::Backend;
use ci_heal_types::Language;
use serde::Serialize;

use crate::{Ops, Settings};

/// `merge-tree --write-tree` came with this version.
const OLDEST_GIT: (u32, u32) = (2, 38);

/// How one part is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Health {
    /// It works.
    Ok,
    /// Some things work without it.
    Warning,
    /// It must be mended.
    Error,
}

/// One part, examined.
#[derive(Clone, Debug, Serialize)]
pub struct Examination {
    /// The part.
    pub name: &'static str,
    /// How it is.
    pub status: Health,
    /// What was found, and what to do.
    pub detail: String,
}

/// Examines git, the store, the sandbox, the toolchains, the token and the model's settings. No model is called.
pub async fn doctor(settings: &Settings) -> Vec<Examination> {
    let ops = Ops::open(settings.clone(), Arc::new(drop)).await;
    let store = match &ops {
        Ok(_) => (Health::Ok, format!("SQLite in {}", settings.home.display())),
        Err(error) => (Health::Error, error.to_string()),
    };
    let toolchains = ops.as_ref().ok().map(|ops| ("toolchains", toolchains(ops)));
    let found = [("git", git().await), ("store", store), ("sandbox", sandbox(settings).await)]
        .into_iter()
        .chain(toolchains);
    let found = found.chain([("github", github(settings).await), ("model", model(settings))]);
    found.map(|(name, (status, detail))| Examination { name, status, detail }).collect()
}

async fn git() -> (Health, String) {
    match ci_heal_git::version().await {
        Ok(version) if version >= OLDEST_GIT => {
            (Health::Ok, format!("version {}.{}", version.0, version.1))
        }
        Ok(_) => (
            Health::Error,
            format!("it is too old. Install git {}.{} or later", OLDEST_GIT.0, OLDEST_GIT.1),
        ),
        Err(error) => (Health::Error, error.to_string()),
    }
}

async fn sandbox(settings: &Settings) -> (Health, String) {
    let backends = Backends::new(settings.config.sandbox.backend);
    match (backends.pick(false).await, backends.pick(true).await) {
        (Ok(Backend::TrustedLocal), _) => {
            (Health::Warning, "trusted-local, which isolates nothing".to_owned())
        }
        (Ok(usual), Ok(Backend::Docker)) if usual != Backend::Docker => {
            (Health::Ok, format!("{usual}, and docker for jobs with a container or services"))
        }
        (Ok(Backend::Docker), _) => (Health::Ok, "docker".to_owned()),
        (Ok(usual), _) => (Health::Ok, format!("{usual}. Jobs with services need Docker as well")),
        (Err(error), _) => (Health::Error, error.to_string()),
    }
}

fn toolchains(ops: &Ops) -> (Health, String) {
    let languages =
        [Language::Rust, Language::Python, Language::Node, Language::Go, Language::Java];
    let defaults = languages.map(|language| {
        ops.engine.sandbox.toolchains.nearest(&ci_heal_types::Toolchain { language, version: None })
    });
    let found: Vec<String> = defaults
        .iter()
        .filter(|toolchain| toolchain.used.is_some())
        .map(ToString::to_string)
        .collect();
    if found.is_empty() {
        (Health::Warning, "none is installed; a job's set-up action has one downloaded".to_owned())
    } else {
        (Health::Ok, found.join(", "))
    }
}

async fn github(settings: &Settings) -> (Health, String) {
    let client: Client = match (settings.token().await, settings.github().await) {
        (_, Ok(client)) => client,
        (Ok(None), Err(error)) => {
            return (Health::Warning, format!("{error}. Only pull requests need one"));
        }
        (_, Err(error)) => return (Health::Error, error.to_string()),
    };
    if let Err(error) = client.check_token().await {
        return (Health::Error, error.to_string());
    }
    for repository in &settings.config.repository {
        if let Err(error) = client.repository(&repository.name).await {
            return (Health::Error, error.to_string());
        }
    }
    (Health::Ok, format!("{} accepts the token", client.host().name()))
}

fn model(settings: &Settings) -> (Health, String) {
    match settings.repairer() {
        Ok(Some(Repairer::Model(model))) => (Health::Ok, format!("{} at {}; the key is not tried", model.name, model.base.host_str().unwrap_or_default())),
        Ok(Some(Repairer::Agent(agent))) => match agent.env.iter().find(|name| std::env::var_os(name).is_none()) {
            Some(unset) => (Health::Warning, format!("model.env names {unset}, which is not set")),
            None => (Health::Ok, format!("the agent {}", agent.command.first().map_or("", String::as_str))),
        },
        Ok(None) => (Health::Warning, "none, so only the project's own fixers run. Set ANTHROPIC_API_KEY, or configure [model]".to_owned()),
        Err(error) => (Health::Error, error.to_string()),
    }
}
