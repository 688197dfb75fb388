//! The image that a job runs in: chosen, pinned by digest, given its system packages, and asked for its toolchains.

use std::sync::Arc;
use std::time::Duration;

use bollard::Docker;
use bollard::models::ImageInspect;
use bollard::query_parameters::{CreateImageOptions, InspectImageOptions};
use ci_heal_types::{Container, Language, Toolchain};
use futures_util::TryStreamExt;
use sha2::{Digest, Sha256};

use super::daemon;
use crate::toolchains::numbers_in;
use crate::{
    Command, Error, Exit, Image, ImageRequest, Sandbox, Session, SessionRequest, Workspace,
};

/// Compilers, git and the usual libraries, as a hosted runner has them.
const GENERAL: &str = "buildpack-deps:bookworm";
const LAYERS: &str = "ci-heal-layer";
const PATIENCE: Duration = Duration::from_secs(20 * 60);

pub(super) struct Pinned {
    pub(super) id: String,
    reference: String,
}

fn official(toolchain: &Toolchain) -> String {
    let asked = toolchain.version.as_deref().filter(|version| !version.contains(['<', '>', '-']));
    let numbers: Vec<String> =
        numbers_in(asked.unwrap_or_default()).iter().map(u64::to_string).collect();
    let tag =
        |default: &str| if numbers.is_empty() { default.to_owned() } else { numbers.join(".") };
    match toolchain.language {
        Language::Rust => format!("rust:{}", tag("latest")),
        Language::Python => format!("python:{}", tag("3")),
        Language::Node => format!("node:{}", tag("lts")),
        Language::Go => format!("golang:{}", tag("latest")),
        Language::Java => {
            format!("maven:3-eclipse-temurin-{}", numbers.first().map_or("21", String::as_str))
        }
    }
}

pub(super) async fn inspect(
    docker: &Docker,
    name: &str,
) -> Result<ImageInspect, bollard::errors::Error> {
    docker.inspect_image(name, None::<InspectImageOptions>).await
}

/// Finds an image on the daemon, pulling it if need be.
pub(super) async fn pin(docker: &Docker, name: &str) -> Result<Pinned, Error> {
    let missing = |error: bollard::errors::Error| {
        Error::Unsupported(format!(
            "the image {name} is not here and could not be pulled ({error}); sandbox.image can name another"
        ))
    };
    if !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-/:@".contains(&byte))
        || name.contains("..")
    {
        return Err(Error::Unsupported(format!("{name:?} is not an image's name")));
    }
    if inspect(docker, name).await.is_err() {
        // Without a tag the daemon would pull them all. A pull can also fail after its first answer, so all of it is read.
        let tag = (!name.rsplit('/').next().unwrap_or_default().contains([':', '@']))
            .then(|| "latest".to_owned());
        let options =
            CreateImageOptions { from_image: Some(name.to_owned()), tag, ..Default::default() };
        docker
            .create_image(Some(options), None, None)
            .try_for_each(async |_| Ok(()))
            .await
            .map_err(missing)?;
    }
    let details = inspect(docker, name).await.map_err(missing)?;
    let id = details.id.unwrap_or_default();
    Ok(Pinned {
        reference: details
            .repo_digests
            .into_iter()
            .flatten()
            .next()
            .unwrap_or_else(|| format!("{name}@{id}")),
        id,
    })
}

impl Sandbox {
    /// Makes an image ready for a workspace whose backend is Docker.
    pub async fn image(
        &self,
        workspace: &Workspace,
        request: ImageRequest,
    ) -> Result<Image, Error> {
        let docker = &daemon().await?.docker;
        let chosen = || Container {
            image: request.toolchain.as_ref().map_or(GENERAL.to_owned(), official),
            env: Default::default(),
        };
        let mut container = request.named.clone().unwrap_or_else(chosen);
        let base = pin(docker, &container.image).await?;
        container.image = base.id;
        let bare = Self { toolchains: Arc::new(self.toolchains.in_image("")), ..self.clone() };
        let session = |container: &Container, network| {
            Session::new(
                &bare,
                workspace,
                SessionRequest {
                    image: Some(container.clone()),
                    network,
                    ..SessionRequest::default()
                },
            )
        };
        if !request.packages.is_empty() {
            let tag = hex::encode(
                &Sha256::digest(format!("{} {}", container.image, request.packages.join(" ")))
                    [..12],
            );
            let layer = format!("{LAYERS}:{tag}");
            if inspect(docker, &layer).await.is_err() {
                let mut builder = session(&container, true).building_a_layer();
                // Without the layer the job still runs, and its own `apt-get` names what is missing.
                if script(&mut builder, include_str!("packages.sh"), &request.packages).await?.0
                    == Exit::Code(0)
                {
                    builder.keep_as(LAYERS, &tag).await?;
                }
                builder.end().await;
            }
            container.image = inspect(docker, &layer)
                .await
                .ok()
                .and_then(|details| details.id)
                .unwrap_or(container.image);
        }
        let mut asked = session(&container, false);
        let (exit, listing) = script(&mut asked, include_str!("toolchains.sh"), &[]).await?;
        asked.end().await;
        if exit != Exit::Code(0) {
            return Err(Error::Unsupported(format!(
                "the image {} has no shell to run steps with",
                base.reference
            )));
        }
        Ok(Image {
            container,
            pinned: base.reference,
            sandbox: Self { toolchains: Arc::new(self.toolchains.in_image(&listing)), ..bare },
        })
    }
}

async fn script(
    session: &mut Session,
    text: &str,
    arguments: &[String],
) -> Result<(Exit, String), Error> {
    let arguments = ["/bin/sh", "-c", text, "sh"]
        .into_iter()
        .map(str::to_owned)
        .chain(arguments.iter().cloned())
        .collect();
    let mut output = Vec::new();
    let exit = session
        .run(
            &Command {
                arguments,
                directory: "/".to_owned(),
                timeout: PATIENCE,
                ..Command::default()
            },
            &mut output,
        )
        .await?;
    let output = String::from_utf8_lossy(&output).into_owned();
    tracing::debug!(?exit, output, "ran a script in an image");
    Ok((exit, output))
}
