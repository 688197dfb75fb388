//! Recognises a command that failed for want of a network.

use ci_heal_types::Diagnosis;

/// No name could be resolved, or no route found. In lower case, like the list below.
pub(crate) const UNREACHABLE: &[&str] = &[
    "could not resolve host",
    "couldn't resolve host",
    "could not resolve proxy",
    "temporary failure in name resolution",
    "temporary failure resolving",
    "name or service not known",
    "nodename nor servname",
    "failed to lookup address",
    "dns error",
    "no such host",
    "eai_again",
    "getaddrinfo enotfound",
    "getaddrinfo failed",
    "unknownhostexception",
    "unknown host",
    "network is unreachable",
    "enetunreach",
    "no route to host",
    "unable to resolve host",
    "server misbehaving",
    "dial tcp: lookup",
    "cannot connect to proxy",
    "unable to connect to proxy",
    "proxyconnect tcp",
];

pub(crate) const OFFLINE: &[&str] = &[
    "--offline was specified",
    "using offline mode",
    "in offline mode",
    "in the offline mode",
    "available for offline mode",
    "network connectivity is disabled",
    "network was disabled",
    "enotcached",
    "only-if-cached",
    "err_pnpm_no_offline",
    "disabled by goproxy=off",
    "network access disabled",
    "has been blocked because of your configuration",
];

/// Whether the failure came from a missing network, or from a tool's offline mode.
pub fn wanted_network(diagnosis: &Diagnosis) -> bool {
    diagnosis.excerpt.iter().any(|line| speaks_of_no_network(&line.text))
}

fn speaks_of_no_network(text: &str) -> bool {
    let text = text.to_ascii_lowercase();
    UNREACHABLE.iter().chain(OFFLINE).any(|phrase| text.contains(phrase))
}
