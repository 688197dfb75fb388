//! The one way out of a sandbox's network namespace: sockets to a proxy of ours, and to mirrors on the host's loopback.

mod address;
mod proxy;
mod settings;

use std::fs::Permissions;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::sync::Arc;

use ci_heal_types::Service;
use tempfile::TempDir;
use tokio::net::{TcpStream, UnixListener, UnixStream};
use tokio::task::JoinSet;

pub use address::is_forbidden;
pub use settings::OperatorSettings;

use crate::agent::protocol::{Relay, RelayTarget};
use crate::backend::SOCKETS;
use proxy::Proxy;

/// Below the ephemeral range, and unlikely to be a port that a project's tests want.
const PROXY_PORT: u16 = 31_279;
const MAX_CONNECTIONS: usize = 256;

/// The host's end of a session's network. Dropping it cuts every connection.
pub(crate) struct Gateway {
    pub(crate) relays: Vec<Relay>,
    pub(crate) sockets: PathBuf,
    _listeners: JoinSet<()>,
    _folder: TempDir,
}

impl Gateway {
    pub(crate) fn open(settings: &Arc<OperatorSettings>, services: &[Service]) -> io::Result<Self> {
        // A socket's path is limited to about 100 bytes, which a workspace's path can exceed.
        let folder = tempfile::Builder::new()
            .prefix("ci-heal-")
            .permissions(Permissions::from_mode(0o700))
            .tempdir_in("/tmp")?;
        // A container's user is not the operator, and must get at the sockets. The folder above keeps everyone else out.
        let sockets = folder.path().join("sockets");
        std::fs::create_dir(&sockets)
            .and_then(|()| std::fs::set_permissions(&sockets, Permissions::from_mode(0o755)))?;
        let (mut relays, mut listeners) = (Vec::new(), JoinSet::new());
        let proxy = Arc::new(Proxy::new(Arc::clone(settings)));
        let mirrors =
            settings.loopback_mirrors().into_iter().map(|(host, port)| (port, Some(host)));
        for (port, mirror) in [(PROXY_PORT, None)].into_iter().chain(mirrors) {
            let path = sockets.join(port.to_string());
            let listener = UnixListener::bind(&path)?;
            std::fs::set_permissions(path, Permissions::from_mode(0o666))?;
            let socket = format!("{SOCKETS}/{port}");
            let target = if mirror.is_some() {
                RelayTarget::Socket(socket)
            } else {
                RelayTarget::Proxy { socket, own_names: own_names(services) }
            };
            relays.push(Relay { port, target });
            listeners.spawn(accept(listener, mirror.map(|host| (host, port)), Arc::clone(&proxy)));
        }
        Ok(Self { relays, sockets, _listeners: listeners, _folder: folder })
    }

    /// The variables that send each tool through the proxy.
    pub(crate) fn variables(services: &[Service]) -> Vec<(String, String)> {
        let url = format!("http://127.0.0.1:{PROXY_PORT}");
        let direct = own_names(services).join(",");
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

/// The names of a sandbox's own loopback.
fn own_names(services: &[Service]) -> Vec<String> {
    ["localhost", "127.0.0.1", "::1"]
        .map(str::to_owned)
        .into_iter()
        .chain(services.iter().map(|service| service.name.clone()))
        .collect()
}

async fn accept(listener: UnixListener, mirror: Option<(String, u16)>, proxy: Arc<Proxy>) {
    let mut connections = JoinSet::new();
    while let Ok((client, _)) = listener.accept().await {
        connections.spawn(serve(client, mirror.clone(), Arc::clone(&proxy)));
        while connections.try_join_next().is_some() {}
        if connections.len() >= MAX_CONNECTIONS {
            connections.join_next().await;
        }
    }
}

async fn serve(
    mut client: UnixStream,
    mirror: Option<(String, u16)>,
    proxy: Arc<Proxy>,
) -> io::Result<()> {
    let mut server = match mirror {
        Some(address) => TcpStream::connect(address).await?,
        None => proxy::connect(&mut client, &proxy).await?,
    };
    tokio::io::copy_bidirectional_with_sizes(&mut client, &mut server, 64 * 1024, 64 * 1024)
        .await
        .map(drop)
}
