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
