//! The one way out of a sandbox's network namespace: sockets to a proxy of ours, and to mirrors on the host's loopback.

mod address;
mod proxy;
mod settings;

use std::io;
use std::path::Path;
use std::sync::Arc;

use ci_heal_types::Service;
use tempfile::TempDir;
use tokio::net::{TcpStream, UnixListener, UnixStream};
use tokio::task::JoinSet;

pub use address::is_forbidden;
pub use settings::OperatorSettings;

use crate::agent::protocol::{Relay, RelayTarget};
use crate::backend::SOCKETS;

/// Below the ephemeral range, and unlikely to be a port that a project's tests want.
const PROXY_PORT: u16 = 31_279;
const MAX_CONNECTIONS: usize = 256;

/// The host's end of a session's network. Dropping it cuts every connection.
pub(crate) struct Gateway {
    pub(crate) relays: Vec<Relay>,
    _listeners: JoinSet<()>,
    folder: TempDir,
}

impl Gateway {
    pub(crate) fn open(settings: &Arc<OperatorSettings>) -> io::Result<Self> {
        // A socket's path is limited to about 100 bytes, which a workspace's path can exceed.
        let folder = tempfile::Builder::new().prefix("ci-heal-").tempdir_in("/tmp")?;
        let (mut relays, mut listeners) = (Vec::new(), JoinSet::new());
        let mirrors =
            settings.loopback_mirrors().into_iter().map(|(host, port)| (port, Some(host)));
        for (port, mirror) in [(PROXY_PORT, None)].into_iter().chain(mirrors) {
            let listener = UnixListener::bind(folder.path().join(port.to_string()))?;
            relays.push(Relay { port, target: RelayTarget::Socket(format!("{SOCKETS}/{port}")) });
            listeners.spawn(accept(
                listener,
                mirror.map(|host| (host, port)),
                Arc::clone(settings),
            ));
        }
        Ok(Self { relays, _listeners: listeners, folder })
    }

    pub(crate) fn sockets(&self) -> &Path {
        self.folder.path()
    }

    /// The variables that send each tool through the proxy.
    pub(crate) fn variables(services: &[Service]) -> Vec<(String, String)> {
        let url = format!("http://127.0.0.1:{PROXY_PORT}");
        let names = services.iter().map(|service| service.name.as_str());
        let direct = ["localhost", "127.0.0.1", "::1"]
            .into_iter()
            .chain(names)
            .collect::<Vec<_>>()
            .join(",");
        let java = ["http", "https"]
            .map(|scheme| {
                format!("-D{scheme}.proxyHost=127.0.0.1 -D{scheme}.proxyPort={PROXY_PORT}")
            })
            .join(" ");
        let maven = format!("{java} -Daether.connector.http.useSystemProperties=true");
        let proxies = [
            "http_proxy",
            "https_proxy",
            "HTTP_PROXY",
            "HTTPS_PROXY",
            "YARN_HTTP_PROXY",
            "YARN_HTTPS_PROXY",
        ];
        let others = [
            ("no_proxy", &direct),
            ("NO_PROXY", &direct),
            ("GRADLE_OPTS", &java),
            ("MAVEN_OPTS", &maven),
        ];
        proxies
            .into_iter()
            .map(|name| (name, &url))
            .chain(others)
            .map(|(name, value)| (name.to_owned(), value.clone()))
            .collect()
    }
}

async fn accept(
    listener: UnixListener,
    mirror: Option<(String, u16)>,
    settings: Arc<OperatorSettings>,
) {
    let mut connections = JoinSet::new();
    while let Ok((client, _)) = listener.accept().await {
        connections.spawn(serve(client, mirror.clone(), Arc::clone(&settings)));
        while connections.try_join_next().is_some() {}
        if connections.len() >= MAX_CONNECTIONS {
            connections.join_next().await;
        }
    }
}

async fn serve(
    mut client: UnixStream,
    mirror: Option<(String, u16)>,
    settings: Arc<OperatorSettings>,
) -> io::Result<()> {
    let mut server = match mirror {
        Some(address) => TcpStream::connect(address).await?,
        None => proxy::connect(&mut client, &settings).await?,
    };
    tokio::io::copy_bidirectional_with_sizes(&mut client, &mut server, 64 * 1024, 64 * 1024)
        .await
        .map(drop)
}
