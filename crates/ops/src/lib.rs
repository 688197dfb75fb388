//! Each operation once. [`Settings`] finds the configuration, and [`Ops`] builds the parts from it.

pub mod api;
mod diagnose;
mod doctor;
mod error;
mod init;
mod notify;
pub mod process;
mod reference;
mod report;
mod reproduce;
mod run;
mod settings;
mod store;
mod verify;
mod work;

use std::sync::Arc;

use ci_heal_engine::Engine;
use ci_heal_sandbox::{Limits, OperatorSettings, Sandbox, Toolchains};

pub use ci_heal_engine::{Progress, Pruned, Request, Shift};
pub use ci_heal_workflow::Role;
pub use diagnose::diagnose;
pub use doctor::{Examination, Health, doctor};
pub use error::Error;
pub use init::{Derived, DerivedJob, DerivedStep};
pub use reference::PullRequestName;
pub use report::{EarlierTask, NamedDiagnosis, TaskReport, TaskSummary};
pub use reproduce::{Reproduction, ReproductionReport};
pub use run::{Stop, Waiting};
pub use settings::Settings;
pub use verify::{PatchSource, VerifyReport};
pub use work::FleetHealth;

const MIB: u64 = 1 << 20;

/// The operations that need the data folder.
pub struct Ops {
    engine: Arc<Engine>,
    settings: Settings,
}

impl Ops {
    /// Opens the store and builds the parts. `report` hears what happens, as it does. Nothing is asked of GitHub yet.
    pub async fn open(
        settings: Settings,
        report: Arc<dyn Fn(Progress) + Send + Sync>,
    ) -> Result<Self, Error> {
        let (config, home) = (settings.config.clone(), settings.create_home()?);
        let limits = &config.sandbox;
        let sandbox = Sandbox {
            limits: Limits {
                memory: limits.memory_mb.saturating_mul(MIB),
                processes: limits.processes,
                cpus: limits.cpus,
                ..Limits::default()
            },
            cache_bytes: limits.cache_mb.saturating_mul(MIB),
            settings: Arc::new(OperatorSettings::read(&limits.prepare_env)),
            toolchains: Arc::new(Toolchains::new(
                home.join("toolchains"),
                limits.download_toolchains,
            )),
            ..Sandbox::new(home.clone()).map_err(ci_heal_proof::Error::from)?
        };
        let (store, repairer) = (settings.open_store().await?, settings.repairer()?);
        Ok(Self {
            engine: Arc::new(Engine {
                config,
                store,
                github: Default::default(),
                sandbox,
                repairer,
                notifier: settings.notify_url()?.map(notify::to_webhook),
                mirrors: home.join("mirrors"),
                report,
            }),
            settings,
        })
    }

    /// Makes the GitHub client, which only work on a pull request needs.
    async fn connect(&self) -> Result<ci_heal_github::Client, Error> {
        Ok(self.engine.github.get_or_try_init(|| self.settings.github()).await?.clone())
    }
}
