//! What stands for Docker in a build without that feature.

use super::{Agent, Backend, Launch};
use crate::{Error, Image, ImageRequest, Sandbox, Workspace};

fn absent() -> Error {
    let (cause, remedy) = (
        "this build has no Docker support".to_owned(),
        "Turn on the `docker` feature of ci-heal-sandbox.",
    );
    Error::Unavailable { backend: Backend::Docker, cause, remedy }
}

pub(super) async fn probe() -> Result<(), Error> {
    Err(absent())
}

pub(super) async fn launch(_: &Launch<'_>) -> Result<Agent, Error> {
    Err(absent())
}

impl Sandbox {
    /// Fails: images need the `docker` feature.
    pub async fn image(&self, _: &Workspace, _: ImageRequest) -> Result<Image, Error> {
        Err(absent())
    }
}
