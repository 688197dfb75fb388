//! A job's services: containers that share its loopback and have no other network.

use std::collections::HashMap;
use std::time::Duration;

use bollard::Docker;
use bollard::models::{ContainerCreateBody, HealthConfig, HealthStatusEnum, HostConfig};

use super::{Daemon, confined, failed, image};
use crate::Error;
use crate::backend::Launch;

const PATIENCE: Duration = Duration::from_secs(120);
const INTERVAL: Duration = Duration::from_millis(200);

/// Starts each service beside `main`, noting its id in `started`, and waits until all are healthy.
pub(super) async fn start(
    daemon: &Daemon,
    launch: &Launch<'_>,
    main: &str,
    labels: &HashMap<String, String>,
    started: &mut Vec<String>,
) -> Result<(), Error> {
    let (docker, beside) = (&daemon.docker, Some(format!("container:{main}")));
    for service in &launch.request.services {
        let healthcheck = service.health_command.clone().map(|command| HealthConfig {
            test: Some(vec!["CMD-SHELL".to_owned(), command]),
            interval: Some(INTERVAL.as_nanos() as i64),
            retries: Some((PATIENCE.as_millis() / INTERVAL.as_millis()) as i64),
            ..HealthConfig::default()
        });
        let body = ContainerCreateBody {
            image: Some(image::pin(docker, &service.container.image).await?.id),
            env: Some(
                service
                    .container
                    .env
                    .iter()
                    .map(|(name, value)| format!("{name}={value}"))
                    .collect(),
            ),
            labels: Some(labels.clone()),
            healthcheck,
            host_config: Some(HostConfig {
                network_mode: beside.clone(),
                pid_mode: beside.clone(),
                ..confined(daemon, launch.sandbox.limits)
            }),
            ..ContainerCreateBody::default()
        };
        let unusable = |error| {
            Error::Unsupported(format!("its service {} did not start: {error}", service.name))
        };
        let id = docker.create_container(None, body).await.map_err(unusable)?.id;
        started.push(id.clone());
        docker.start_container(&id, None).await.map_err(unusable)?;
    }
    for (service, id) in launch.request.services.iter().zip(started) {
        if !tokio::time::timeout(PATIENCE, becomes_healthy(docker, id))
            .await
            .is_ok_and(|healthy| healthy.unwrap_or(false))
        {
            return Err(Error::Unsupported(format!(
                "its service {} did not become healthy",
                service.name
            )));
        }
    }
    Ok(())
}

async fn becomes_healthy(docker: &Docker, id: &str) -> Result<bool, Error> {
    loop {
        let state =
            docker.inspect_container(id, None).await.map_err(failed)?.state.unwrap_or_default();
        match state.health.and_then(|health| health.status) {
            Some(HealthStatusEnum::STARTING) if state.running == Some(true) => {
                tokio::time::sleep(INTERVAL).await
            }
            status => {
                return Ok(
                    state.running == Some(true) && status != Some(HealthStatusEnum::UNHEALTHY)
                );
            }
        }
    }
}
