//! Ports on the sandbox's own loopback that lead to the host's proxy, a package mirror or a service.

use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream};
use std::os::unix::net::UnixStream;
use std::thread;
use std::time::Duration;

use super::protocol::{Relay, RelayTarget};

pub(super) fn open(Relay { port, target }: Relay) -> io::Result<()> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let target = target.clone();
            // Without room for a thread the connection closes, which is all that could be said.
            let _ = thread::Builder::new().spawn(move || match target {
                RelayTarget::Proxy { socket, own_names } => proxy(&client, &socket, &own_names),
                RelayTarget::Socket(path) => {
                    join(&client, &UnixStream::connect(path)?, UnixStream::shutdown)
                }
                RelayTarget::Port(port) => join(
                    &client,
                    &TcpStream::connect((Ipv4Addr::LOCALHOST, port))?,
                    TcpStream::shutdown,
                ),
            });
        }
    });
    Ok(())
}

/// Some clients ignore `no_proxy`, and send even their requests for a job's own servers to the proxy.
fn proxy(mut client: &TcpStream, socket: &str, own_names: &[String]) -> io::Result<()> {
    let mut start = [0; 8192];
    let length = client.peek(&mut start)?;
    let own_server = String::from_utf8_lossy(&start[..length]).split_once(" http://").and_then(
        |(method, rest)| {
            let authority = rest.split(['/', ' ']).next()?;
            let (name, port) = authority.rsplit_once(':').unwrap_or((authority, "80"));
            let port: u16 = port
                .parse()
                .ok()
                .filter(|_| own_names.iter().any(|own| own == name) && !method.contains('\n'))?;
            let origin_length = method.len() + " http://".len() + authority.len();
            Some((
                TcpStream::connect((Ipv4Addr::LOCALHOST, port)).ok()?,
                format!("{method} "),
                origin_length.min(length),
            ))
        },
    );
    let Some((mut server, method, origin_length)) = own_server else {
        return join(client, &UnixStream::connect(socket)?, UnixStream::shutdown);
    };
    client.read_exact(&mut start[..origin_length])?;
    server.write_all(method.as_bytes())?;
    join(client, &server, TcpStream::shutdown)
}

/// Gives a service half a minute to open its port. If it does not, the job's own steps will say so.
pub(super) fn wait_for(port: u16) {
    let is_closed = |_: &u32| TcpStream::connect((Ipv4Addr::LOCALHOST, port)).is_err();
    (0..600).take_while(is_closed).for_each(|_| thread::sleep(Duration::from_millis(50)));
}

fn join<S: Sync>(
    client: &TcpStream,
    server: &S,
    shut_down: fn(&S, Shutdown) -> io::Result<()>,
) -> io::Result<()>
where
    for<'a> &'a S: Read + Write,
{
    client.set_nodelay(true)?;
    thread::scope(|scope| {
        thread::Builder::new().spawn_scoped(scope, || {
            let sent = io::copy(&mut { client }, &mut { server });
            shut_down(server, Shutdown::Write).and(sent)
        })?;
        let received = io::copy::<&S, &TcpStream>(&mut { server }, &mut { client });
        client.shutdown(Shutdown::Both).and(received.map(drop))
    })
}
