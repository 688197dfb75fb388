//! Images, as callers ask for them and get them.

use ci_heal_types::{Container, Toolchain};

use crate::Sandbox;

/// What a job needs of its image.
#[derive(Clone, Debug, Default)]
pub struct ImageRequest {
    /// The image that the job or the operator names.
    pub named: Option<Container>,
    /// Otherwise the toolchain whose official image will do.
    pub toolchain: Option<Toolchain>,
    /// The system packages that the job installs.
    pub packages: Vec<String>,
}

/// An image that is ready for sessions.
#[derive(Clone, Debug)]
pub struct Image {
    /// The image to run, by its id on this daemon.
    pub container: Container,
    /// The image that it is built on, as `name@sha256:…`.
    pub pinned: String,
    /// The sandbox for its sessions, which knows the image's own toolchains.
    pub sandbox: Sandbox,
}
