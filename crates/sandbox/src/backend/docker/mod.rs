//! Docker: the agent as a container's first process, with no network but its own loopback.

mod agent_files;
pub(crate) mod image;
mod services;

use std::collections::HashMap;
use std::fs::File;
use std::path::Path;

use async_trait::async_trait;
use bollard::Docker;
use bollard::container::LogOutput;
use bollard::models::{
    ContainerConfig, ContainerCreateBody, HostConfig, HostConfigLogConfig, Mount, MountType,
};
use bollard::query_parameters::{
    AttachContainerOptions, CommitContainerOptions, ListContainersOptions, RemoveContainerOptions,
};
use futures_util::{StreamExt, TryStreamExt};
use tempfile::NamedTempFile;
use tokio::sync::OnceCell;

use super::{Agent, Backend, HOME, Handle, Launch, RUNNER_ID, SOCKETS};
use crate::{Error, Limits};

/// Holds the path of a file that its owner keeps locked for as long as it lives.
const OWNER_LABEL: &str = "ci-heal.owner";
const DEFAULT_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

struct Daemon {
    docker: Docker,
    cpus: i64,
    is_rootless: bool,
}

/// A session's containers. They end with the agent, since they share its process namespace, and then remove themselves.
struct Containers {
    docker: Docker,
    main: String,
    services: Vec<String>,
    _owner: NamedTempFile,
}

fn failed(error: bollard::errors::Error) -> Error {
    Error::Lost(format!("Docker: {error}"))
}

async fn daemon() -> Result<&'static Daemon, Error> {
    static DAEMON: OnceCell<Daemon> = OnceCell::const_new();
    let connect = async || {
        let docker = Docker::connect_with_defaults()?.negotiate_version().await?;
        let info = docker.info().await?;
        let is_rootless =
            info.security_options.iter().flatten().any(|option| option.contains("rootless"));
        Ok(Daemon { docker, cpus: info.ncpu.unwrap_or(1), is_rootless })
    };
    let remedy = "Start Docker on this Linux machine and let your user reach it, or set DOCKER_HOST to its socket.";
    let unavailable =
        |cause: String| Error::Unavailable { backend: Backend::Docker, cause, remedy };
    if !cfg!(target_os = "linux") {
        return Err(unavailable(
            "this program's own agent runs in the container, and it is not built for Linux"
                .to_owned(),
        ));
    }
    DAEMON
        .get_or_try_init(connect)
        .await
        .map_err(|error: bollard::errors::Error| unavailable(error.to_string()))
}

/// Reaches the daemon, and removes the containers of owners that have died.
pub(super) async fn probe() -> Result<(), Error> {
    let docker = &daemon().await?.docker;
    let filters = HashMap::from([("label".to_owned(), vec![OWNER_LABEL.to_owned()])]);
    for container in docker
        .list_containers(Some(ListContainersOptions {
            all: true,
            filters: Some(filters),
            ..Default::default()
        }))
        .await
        .map_err(failed)?
    {
        let owner = container.labels.unwrap_or_default().remove(OWNER_LABEL).unwrap_or_default();
        let is_orphan = File::open(owner).map_or_else(
            |error| error.kind() == std::io::ErrorKind::NotFound,
            |file| file.try_lock().is_ok(),
        );
        if let (true, Some(id)) = (is_orphan, container.id) {
            remove(docker, &id).await;
        }
    }
    Ok(())
}

/// A container that has removed itself already is no error.
async fn remove(docker: &Docker, id: &str) {
    let _ = docker
        .remove_container(id, Some(RemoveContainerOptions { force: true, v: true, link: false }))
        .await;
}

fn bind(source: &Path, target: &str, read_only: bool) -> Mount {
    let (source, target) = (Some(source.display().to_string()), Some(target.to_owned()));
    Mount {
        source,
        target,
        typ: Some(MountType::BIND),
        read_only: Some(read_only),
        ..Mount::default()
    }
}

/// What holds for every container of ours. The agent watches the same limits, and tells which one was passed.
fn confined(daemon: &Daemon, limits: Limits) -> HostConfig {
    let memory = i64::try_from(limits.memory.saturating_add(limits.memory / 2)).ok();
    HostConfig {
        auto_remove: Some(true),
        security_opt: Some(vec!["no-new-privileges".to_owned()]),
        log_config: Some(HostConfigLogConfig { typ: Some("none".to_owned()), config: None }),
        memory,
        memory_swap: memory,
        pids_limit: i64::try_from(limits.processes.saturating_mul(2)).ok(),
        nano_cpus: Some(daemon.cpus.min(limits.cpus.into()) * 1_000_000_000),
        ..HostConfig::default()
    }
}

pub(super) async fn launch(launch: &Launch<'_>) -> Result<Agent, Error> {
    let (daemon, Launch { sandbox, workspace, request, .. }) = (daemon().await?, launch);
    let docker = &daemon.docker;
    let image = &request
        .image
        .as_ref()
        .ok_or_else(|| Error::Unsupported("Docker needs an image to run it in".to_owned()))?
        .image;
    let (entrypoint, mut mounts) = agent_files::find(&sandbox.agent).await?;
    mounts.extend(launch.sockets.map(|sockets| bind(sockets, SOCKETS, true)));
    let mut host = HostConfig {
        network_mode: Some("none".to_owned()),
        shm_size: Some(1 << 30),
        ..confined(daemon, sandbox.limits)
    };
    let mut user = (0, 0);
    if !launch.builds_layer {
        // Under a rootless daemon, the container's root is the operator, who owns the workspace.
        let operator = (rustix::process::geteuid().as_raw(), rustix::process::getegid().as_raw());
        user = if daemon.is_rootless {
            (0, 0)
        } else if operator.0 == 0 {
            (RUNNER_ID, RUNNER_ID)
        } else {
            operator
        };
        workspace.hand_over().await?;
        let hosts: Vec<&str> =
            request.services.iter().map(|service| service.name.as_str()).collect();
        let identity = workspace
            .identity_files(user, &hosts)
            .map_err(Error::io("describe the sandbox's user"))?;
        mounts.extend(identity.iter().map(|(source, target)| bind(source, target, true)));
        mounts.extend(
            [("home", HOME), ("tmp", "/tmp")]
                .map(|(source, target)| bind(&workspace.live().join(source), target, false)),
        );
        let mut shown: Vec<&Path> = launch
            .read_only
            .iter()
            .map(|path| path.as_path())
            .filter(|path| path.exists())
            .collect();
        shown.sort();
        shown.dedup();
        mounts.extend(shown.into_iter().map(|path| bind(path, &path.display().to_string(), true)));
        (host.readonly_rootfs, host.cap_drop) = (Some(true), Some(vec!["ALL".to_owned()]));
    }
    let owner = workspace.locked_file().map_err(Error::io("mark a container as ours"))?;
    let labels = HashMap::from([(OWNER_LABEL.to_owned(), owner.path().display().to_string())]);
    let body = ContainerCreateBody {
        image: Some(image.clone()),
        entrypoint: Some(entrypoint),
        cmd: Some(Vec::new()),
        user: Some(format!("{}:{}", user.0, user.1)),
        working_dir: Some("/".to_owned()),
        // The agent's input closes when we do, however we go, and that ends the container.
        open_stdin: Some(true),
        stdin_once: Some(true),
        attach_stdin: Some(true),
        labels: Some(labels.clone()),
        host_config: Some(HostConfig { mounts: Some(mounts), ..host }),
        ..ContainerCreateBody::default()
    };
    let created = docker.create_container(None, body).await.map_err(failed)?;
    created
        .warnings
        .iter()
        .for_each(|warning| tracing::info!(warning, "Docker left a limit to the agent"));
    let mut containers = Box::new(Containers {
        docker: docker.clone(),
        main: created.id,
        services: Vec::new(),
        _owner: owner,
    });
    let start = async {
        let attach = AttachContainerOptions {
            stream: true,
            stdin: true,
            stdout: true,
            stderr: true,
            ..Default::default()
        };
        let attached =
            docker.attach_container(&containers.main, Some(attach)).await.map_err(failed)?;
        docker.start_container(&containers.main, None).await.map_err(failed)?;
        services::start(daemon, launch, &containers.main, &labels, &mut containers.services)
            .await?;
        Ok((attached, image::inspect(docker, image).await.map_err(failed)?))
    };
    let (attached, details) = match start.await {
        Ok(started) => started,
        Err(error) => {
            containers.finish().await;
            return Err(error);
        }
    };
    // Only an agent that fails writes to standard error.
    let output = attached.output.map_err(std::io::Error::other).map(|frame| match frame? {
        LogOutput::StdErr { message } => {
            Err(std::io::Error::other(String::from_utf8_lossy(&message)))
        }
        frame => Ok(frame.into_bytes()),
    });
    let variables = details.config.and_then(|config| config.env).unwrap_or_default();
    let variables = [("PATH", DEFAULT_PATH)]
        .into_iter()
        .chain(variables.iter().filter_map(|variable| variable.split_once('=')));
    let env = variables.map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
    Ok(Agent {
        input: Box::new(attached.input),
        output: Box::new(tokio_util::io::StreamReader::new(output)),
        handle: containers,
        env,
    })
}

#[async_trait]
impl Handle for Containers {
    async fn finish(self: Box<Self>) -> String {
        remove(&self.docker, &self.main).await;
        // If it was removing itself already, this waits for that. Afterwards it is simply not found.
        self.docker.wait_container(&self.main, None).next().await;
        for service in &self.services {
            remove(&self.docker, service).await;
        }
        String::new()
    }

    async fn keep_as(&self, repository: &str, tag: &str) -> Result<(), Error> {
        let (container, repo, tag) =
            (Some(self.main.clone()), Some(repository.to_owned()), Some(tag.to_owned()));
        let options = CommitContainerOptions { container, repo, tag, ..Default::default() };
        self.docker
            .commit_container(options, ContainerConfig::default())
            .await
            .map(drop)
            .map_err(failed)
    }
}
