//! A real PostgreSQL server of one test's own, so that the test may restart it.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;

/// PostgreSQL refuses to run as root.
const NOBODY: u32 = 65534;

/// A running server. It stops when this is dropped.
pub struct Postgres {
    folder: TempDir,
    user: Option<u32>,
    port: u16,
}

fn run(command: &mut Command) -> String {
    let output =
        command.output().unwrap_or_else(|error| panic!("cannot start {command:?}: {error}"));
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).trim().to_owned()
}

/// Debian keeps the server's programs off the PATH.
fn program(name: &str) -> PathBuf {
    let versions = fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
    versions
        .map(|version| version.path().join("bin").join(name))
        .filter(|path| path.exists())
        .max()
        .unwrap_or(name.into())
}

impl Postgres {
    /// Starts one that listens on a socket in its own folder.
    pub fn start() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let user = (folder.path().metadata().unwrap().uid() == 0).then_some(NOBODY);
        chown(folder.path(), user, user).unwrap();
        let this = Self { folder, user, port: 5432 };
        run(this.command("initdb").args([
            "--no-sync",
            "--auth=trust",
            "--username=healer",
            "--encoding=UTF8",
            "data",
        ]));
        this.set(&format!(
            "listen_addresses = ''\nunix_socket_directories = '{}'",
            this.folder.path().display()
        ));
        this.control("start");
        this
    }

    /// Also listens on loopback, for TLS alone. Gives the port, and the certificate of the authority.
    pub fn offer_tls(&mut self) -> (u16, PathBuf) {
        let request = |name: &str, subject: &str, more: &[&str]| {
            let files = [
                "-keyout",
                &format!("{name}.key"),
                "-out",
                &format!("{name}.crt"),
                "-subj",
                subject,
            ];
            run(self
                .command("openssl")
                .args(["req", "-x509", "-nodes", "-newkey", "rsa:2048", "-days", "2"])
                .args(files)
                .args(more));
        };
        request("authority", "/CN=Authority", &[]);
        let of_server =
            ["-addext", "subjectAltName=DNS:localhost", "-addext", "basicConstraints=CA:FALSE"];
        request(
            "data/server",
            "/CN=localhost",
            &[&["-CA", "authority.crt", "-CAkey", "authority.key"], &of_server[..]].concat(),
        );
        fs::set_permissions(
            self.folder.path().join("data/server.key"),
            fs::Permissions::from_mode(0o600),
        )
        .unwrap();
        fs::write(
            self.folder.path().join("data/pg_hba.conf"),
            "local all all trust\nhostssl all all samehost trust\n",
        )
        .unwrap();
        self.port =
            std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        self.set(&format!("listen_addresses = '127.0.0.1'\nport = {}\nssl = on", self.port));
        self.control("restart");
        (self.port, self.folder.path().join("authority.crt"))
    }

    /// The URL of a database on it. `postgres` is there from the start.
    pub fn url(&self, database: &str) -> String {
        format!(
            "postgres://healer@{}:{}/{database}",
            self.folder.path().to_str().unwrap().replace('/', "%2F"),
            self.port
        )
    }

    /// Runs SQL in the database `postgres`, and gives the rows.
    pub fn sql(&self, sql: &str) -> String {
        self.client(
            "psql",
            &["--no-align", "--tuples-only", "--command", sql, &self.url("postgres")],
        )
    }

    /// Runs one of PostgreSQL's own programs in the server's folder.
    pub fn client(&self, name: &str, arguments: &[&str]) -> String {
        run(self.command(name).args(arguments))
    }

    /// Ends it as a power cut would, and starts it again.
    pub fn crash(&self) {
        self.control("restart");
    }

    fn control(&self, verb: &str) {
        run(self.command("pg_ctl").args([
            "--pgdata=data",
            "--log=log",
            "--mode=immediate",
            "--timeout=180",
            "--wait",
            verb,
        ]));
    }

    fn set(&self, settings: &str) {
        let file = self.folder.path().join("data/postgresql.conf");
        fs::write(&file, format!("{}\n{settings}\n", fs::read_to_string(&file).unwrap())).unwrap();
    }

    fn command(&self, name: &str) -> Command {
        let mut command = Command::new(program(name));
        command
            .current_dir(self.folder.path())
            .env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap());
        self.user.inspect(|user| _ = command.uid(*user).gid(*user));
        command
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        let _ = self
            .command("pg_ctl")
            .args(["--pgdata=data", "--mode=immediate", "--wait", "stop"])
            .output();
    }
}
