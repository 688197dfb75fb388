//! A command's way to the operations: through a server if there is one, and otherwise in-process.

use std::sync::Arc;

use tokio::sync::OnceCell;
use url::Url;

use super::{Advertisement, ApiToken, Instance, Operation, Remote};
use crate::{Error, Ops, Progress, Settings, Stop};

/// Calls operations wherever they are best performed. It never starts a server.
pub struct Service {
    settings: Settings,
    report: Arc<dyn Fn(Progress) + Send + Sync>,
    stop: Stop,
    /// The server of `CI_HEAL_SERVER`.
    named: Option<Remote>,
    here: OnceCell<Instance>,
}

impl Service {
    /// Opens nothing yet. `report` hears of work that is done in-process.
    pub fn new(
        settings: Settings,
        report: Arc<dyn Fn(Progress) + Send + Sync>,
        stop: Stop,
    ) -> Result<Self, Error> {
        let url = std::env::var("CI_HEAL_SERVER").ok().filter(|url| !url.trim().is_empty());
        let named = url.map(|url| {
            let url = Url::parse(url.trim()).map_err(|_| {
                Error::Usage("CI_HEAL_SERVER is not a URL like http://127.0.0.1:7420".to_owned())
            })?;
            match Advertisement::find(&settings.home).filter(|running| *running.url() == url) {
                Some(running) if ApiToken::in_variable(ApiToken::VARIABLE)?.is_none() => {
                    Ok(running)
                }
                _ => {
                    Remote::new("the server".to_owned(), url, ApiToken::of_client(&settings.home)?)
                }
            }
        });
        Ok(Self { named: named.transpose()?, settings, report, stop, here: OnceCell::new() })
    }

    /// The configuration.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// The server that calls go to just now. One may start, restart or end between two calls.
    pub fn server(&self) -> Option<Remote> {
        self.named.clone().or_else(|| Advertisement::find(&self.settings.home))
    }

    /// The instance inside this process.
    pub async fn here(&self) -> Result<&Instance, Error> {
        let open = async || {
            let ops = Ops::open(self.settings.clone(), Arc::clone(&self.report)).await?;
            Ok(Instance::in_process(ops, self.stop.clone()))
        };
        self.here.get_or_try_init(open).await
    }

    /// Performs an operation. One that needs no store runs in-process when the server does not answer.
    pub async fn call<O: Operation>(&self, operation: O) -> Result<O::Answer, Error> {
        if let Some(server) = self.server() {
            match server.call(&operation).await {
                Err(error @ Error::NoAnswer { .. })
                    if O::IS_STATELESS && operation.clone().take_instance().is_none() =>
                {
                    tracing::warn!("{error}. Asking GitHub directly");
                }
                answer => return answer,
            }
        }
        self.here().await?.call(operation).await
    }
}
