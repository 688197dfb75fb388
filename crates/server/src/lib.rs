//! REST, MCP, webhooks and the dashboard: thin adapters over [`ci_heal_ops::api`].

mod access;
mod answer;
mod arguments;
mod connections;
mod cookie;
mod dashboard;
mod mcp;
mod monitoring;
mod openapi;
mod rest;
mod schema;
mod vocabulary;
mod webhook;

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use axum::routing::{any_service, get};
use axum::{Json, Router, middleware};
use ci_heal_ops::Stop;
use ci_heal_ops::api::{Advertisement, ApiToken, Instance};
use secrecy::SecretString;
use tokio::net::TcpListener;
use url::Url;

pub use mcp::serve_stdio;
pub use openapi::openapi;

use access::Access;

/// Why a server could not start or go on.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The address is taken, or not ours to use.
    #[error("cannot listen on {address}: {source}. Choose another address with --listen")]
    Listen {
        /// The address.
        address: SocketAddr,
        /// The system's error.
        source: std::io::Error,
    },
    /// The peer on standard input does not speak MCP.
    #[error("no MCP session began: {0}. This command is for an MCP client to start")]
    Mcp(String),
    /// The configuration or the data folder.
    #[error(transparent)]
    Ops(#[from] ci_heal_ops::Error),
}

/// How a server is reached.
#[derive(Debug)]
pub struct Options {
    /// The address to listen on. Port 0 takes any free one.
    pub listen: SocketAddr,
    /// The names that callers may reach it by, beside `localhost` and plain addresses.
    pub allowed_hosts: Vec<String>,
    /// The secret that signs webhooks. Without one, none is accepted.
    pub webhook_secret: Option<SecretString>,
}

/// A server that listens, and has left its address in the data folder.
pub struct Server {
    /// Where it is reached from this machine.
    pub url: Url,
    /// The file that holds its token, unless the operator gave one.
    pub token_file: Option<PathBuf>,
    listener: TcpListener,
    router: Router,
    instance: Arc<Instance>,
    advertisement: Advertisement,
}

impl Server {
    /// Takes the address. `home` is the data folder.
    pub async fn bind(
        instance: Arc<Instance>,
        home: &Path,
        options: Options,
    ) -> Result<Self, Error> {
        let Options { listen, allowed_hosts, webhook_secret } = options;
        let refused = |source| Error::Listen { address: listen, source };
        let (token, token_file) = ApiToken::of_server(home)?;
        let listener = TcpListener::bind(listen).await.map_err(refused)?;
        let url = listener.local_addr().and_then(local_url).map_err(refused)?;
        let advertisement = Advertisement::publish(home, url.clone())?;
        let access = Arc::new(Access {
            cookie: cookie::Cookie::of(&token),
            tokens: [token, advertisement.token.clone()],
            allowed_hosts,
        });

        let for_token_holders = rest::router(&instance)
            .route("/openapi.json", get(async || Json(openapi())))
            .route("/metrics", get(monitoring::metrics).with_state(Arc::clone(&instance)))
            .route(
                "/mcp",
                any_service(mcp::over_http(&instance))
                    .layer(middleware::map_request(arguments::with_whole_body)),
            )
            .fallback(answer::no_route)
            .method_not_allowed_fallback(answer::wrong_method)
            .layer(middleware::from_fn_with_state(Arc::clone(&access), access::require_token));
        let for_our_site = dashboard::router(&instance, &access)
            .method_not_allowed_fallback(answer::wrong_method)
            .merge(for_token_holders)
            .layer(middleware::from_fn_with_state(access, access::require_our_site));
        // Probes and GitHub come under any name, and read nothing.
        let router = webhook::router(&instance, webhook_secret)
            .route("/healthz", get(async || Json(serde_json::json!({"ok": true}))))
            .route("/readyz", get(monitoring::readiness).with_state(Arc::clone(&instance)))
            .method_not_allowed_fallback(answer::wrong_method)
            .merge(for_our_site)
            .layer(middleware::map_response(answer::with_safe_headers));
        Ok(Self { url, token_file, listener, router, instance, advertisement })
    }

    /// Answers requests and attends to watches, until a stop is asked for.
    pub async fn run(self, stop: Stop) {
        let Self { listener, router, instance, advertisement, .. } = self;
        let stop = &stop;
        let withdraw = async move {
            stop.requested().await;
            drop(advertisement);
        };
        tokio::join!(withdraw, connections::serve(listener, router, stop), instance.attend());
    }
}

fn local_url(mut address: SocketAddr) -> std::io::Result<Url> {
    match address.ip() {
        IpAddr::V4(Ipv4Addr::UNSPECIFIED) => address.set_ip(Ipv4Addr::LOCALHOST.into()),
        IpAddr::V6(Ipv6Addr::UNSPECIFIED) => address.set_ip(Ipv6Addr::LOCALHOST.into()),
        _ => {}
    }
    format!("http://{address}").parse().map_err(std::io::Error::other)
}
