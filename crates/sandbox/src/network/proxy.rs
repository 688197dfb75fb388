//! An HTTP proxy that connects only to addresses that it has checked itself.

use std::collections::HashMap;
use std::io;
use std::net::{IpAddr, SocketAddr, UdpSocket};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use http::Uri;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpStream, UnixStream, lookup_host};
use tokio::sync::OnceCell;
use tokio::time::timeout;

use super::{OperatorSettings, is_forbidden};

const MAX_HEAD: usize = 64 * 1024;
const MAX_NAMES: usize = 1024;
const PATIENCE: Duration = Duration::from_secs(30);

/// One request for a tunnel, or for a plain `http://` URL.
struct Request {
    method: String,
    uri: Uri,
    /// Its headers, without those that are meant for a proxy.
    headers: Vec<u8>,
    /// What followed the head.
    body: Vec<u8>,
}

/// One session's proxy.
pub(super) struct Proxy {
    settings: Arc<OperatorSettings>,
    /// Package managers open a connection for each package, and a name server drops some of that many questions.
    names: Mutex<HashMap<String, Arc<OnceCell<Vec<SocketAddr>>>>>,
}

impl Proxy {
    pub(super) fn new(settings: Arc<OperatorSettings>) -> Self {
        Self { settings, names: Mutex::default() }
    }

    async fn resolve(&self, authority: &str) -> io::Result<Vec<SocketAddr>> {
        let known = {
            let mut names = self.names.lock().unwrap_or_else(PoisonError::into_inner);
            if names.len() >= MAX_NAMES {
                names.clear();
            }
            Arc::clone(names.entry(authority.to_owned()).or_default())
        };
        known
            .get_or_try_init(|| async { lookup_host(authority).await.map(Iterator::collect) })
            .await
            .cloned()
    }
}

/// Reads the client's request, and gives a connection that continues it. A refusal is answered here.
pub(super) async fn connect(client: &mut UnixStream, proxy: &Proxy) -> io::Result<TcpStream> {
    let connected =
        timeout(PATIENCE, async { open(read_request(client).await?, client, proxy).await }).await;
    let error = match connected.map_err(io::Error::from).flatten() {
        Ok(server) => return Ok(server),
        Err(error) => error,
    };
    let status = if error.kind() == io::ErrorKind::PermissionDenied {
        "403 Forbidden"
    } else {
        "502 Bad Gateway"
    };
    let body = format!("ci-heal's proxy: {error}\n");
    let answer = format!(
        "HTTP/1.1 {status}\r\nContent-Length: {}\r\nConnection: close\r\n\r\n{body}",
        body.len()
    );
    client.write_all(answer.as_bytes()).await.and(Err(error))
}

async fn read_request(client: &mut UnixStream) -> io::Result<Request> {
    let mut bytes = Vec::new();
    while bytes.len() < MAX_HEAD && client.read_buf(&mut bytes).await? > 0 {
        let mut headers = [httparse::EMPTY_HEADER; 128];
        let mut request = httparse::Request::new(&mut headers);
        let httparse::Status::Complete(length) = request.parse(&bytes).map_err(io::Error::other)?
        else {
            continue;
        };
        let is_end_to_end = |header: &&httparse::Header<'_>| {
            !header.name.eq_ignore_ascii_case("connection")
                && !header.name.to_ascii_lowercase().starts_with("proxy-")
        };
        let line = |header: &httparse::Header<'_>| {
            [header.name.as_bytes(), b": ", header.value, b"\r\n"].concat()
        };
        return Ok(Request {
            method: request.method.unwrap_or_default().to_owned(),
            uri: request.path.unwrap_or_default().parse().map_err(io::Error::other)?,
            headers: request.headers.iter().filter(is_end_to_end).flat_map(line).collect(),
            body: bytes[length..].to_vec(),
        });
    }
    Err(io::Error::other("the request is cut off or too long"))
}

async fn open(request: Request, client: &mut UnixStream, proxy: &Proxy) -> io::Result<TcpStream> {
    let settings = &proxy.settings;
    let is_tunnel = request.method == "CONNECT";
    if !is_tunnel && request.uri.scheme_str() != Some("http") {
        return Err(io::Error::other("only tunnels and http:// URLs are served"));
    }
    let host = request.uri.host().unwrap_or_default();
    let port = request.uri.port_u16().unwrap_or(80);
    let authority = format!("{host}:{port}");
    let resolved = proxy.resolve(&authority).await;
    let is_closed = |address: &SocketAddr| is_forbidden(address.ip()) || is_ours(address.ip());
    if resolved.iter().flatten().any(is_closed) && !settings.is_mirror(host, port) {
        let refusal =
            format!("{authority} is this machine or link-local, and not a configured mirror");
        return Err(io::Error::new(io::ErrorKind::PermissionDenied, refusal));
    }
    let destination = format!("{}://{authority}/", if is_tunnel { "https" } else { "http" })
        .parse()
        .map_err(io::Error::other)?;
    let head = |target: &str, more: &str| {
        let closing = if is_tunnel { "" } else { "Connection: close\r\n" };
        [
            format!("{} {target} HTTP/1.1\r\n{more}{closing}", request.method).as_bytes(),
            &request.headers,
            b"\r\n",
        ]
        .concat()
    };
    let (mut server, head) = match settings.upstream.intercept(&destination) {
        // The operator's proxy answers the client itself. Its credentials are added here, outside the sandbox.
        Some(upstream) => {
            let address = format!(
                "{}:{}",
                upstream.uri().host().unwrap_or_default(),
                upstream.uri().port_u16().unwrap_or(80)
            );
            let credentials = upstream.basic_auth().and_then(|value| value.to_str().ok());
            let credentials = credentials
                .map(|value| format!("Proxy-Authorization: {value}\r\n"))
                .unwrap_or_default();
            (TcpStream::connect(address).await?, head(&request.uri.to_string(), &credentials))
        }
        None if is_tunnel => {
            let server = TcpStream::connect(resolved?.as_slice()).await?;
            client.write_all(b"HTTP/1.1 200 Connection established\r\n\r\n").await?;
            (server, Vec::new())
        }
        None => {
            let path = request.uri.path_and_query().map_or("/", |path| path.as_str());
            (TcpStream::connect(resolved?.as_slice()).await?, head(path, ""))
        }
    };
    server.set_nodelay(true)?;
    server.write_all(&[head, request.body].concat()).await?;
    Ok(server)
}

/// A server that listens on every interface is reached through the host's outer address too. Only our own can be bound.
fn is_ours(address: IpAddr) -> bool {
    UdpSocket::bind((address, 0)).is_ok()
}
