//! A job's `container` and `services`.

use ci_heal_types::{Container, Service};

use crate::expression::{Object, Value};

/// An evaluated `container`, or one entry of `services`. An empty image means none.
pub(crate) fn container(value: &Value) -> Option<Container> {
    let image = value.non_empty().or_else(|| value.get("image").non_empty())?;
    let env = value
        .get("env")
        .entries()
        .map(|(name, value)| (name.to_owned(), value.to_text()))
        .collect();
    Some(Container { image, env })
}

pub(crate) fn services(services: &Value) -> Vec<Service> {
    let service = |(name, value): (&str, &Value)| {
        Some(Service {
            name: name.to_owned(),
            container: container(value)?,
            ports: value
                .get("ports")
                .items()
                .iter()
                .filter_map(|port| port_pair(&port.to_text()))
                .collect(),
            health_command: health_command(&value.get("options").to_text()),
        })
    };
    services.entries().filter_map(service).collect()
}

/// The `job` context, through which steps find the ports of services.
pub(crate) fn job_context(services: &[Service]) -> Object {
    let describe = |service: &Service| {
        let ports: Object = service
            .ports
            .iter()
            .map(|(outer, inner)| (inner.to_string(), outer.to_string()))
            .collect();
        (service.name.clone(), Object::from_iter([("ports", ports)]).open())
    };
    Object::from_iter([
        ("status", Value::from("success")),
        ("services", services.iter().map(describe).collect::<Object>().into()),
    ])
}

/// `5432`, `15432:5432` or `5432/tcp`.
fn port_pair(text: &str) -> Option<(u16, u16)> {
    let mut ports = text.split('/').next()?.rsplit(':').map(str::parse::<u16>);
    let inner = ports.next()?.ok()?;
    Some((ports.next().and_then(Result::ok).unwrap_or(inner), inner))
}

fn health_command(options: &str) -> Option<String> {
    let mut words =
        shlex::split(options)?.into_iter().skip_while(|word| !word.starts_with("--health-cmd"));
    words.next()?.split_once('=').map(|(_, command)| command.to_owned()).or_else(|| words.next())
}
