//! The agent with its own loader and libraries, so that it runs in any image.

use std::path::Path;

use bollard::models::Mount;

use super::bind;
use crate::Error;
use crate::agent::protocol::AGENT_FLAG;
use crate::backend::AGENT;

const LIBRARIES: &str = "/run/ci-heal/lib";

/// The command that starts the agent in a container, and the mounts that it needs. A static program lists no libraries.
pub(super) async fn find(agent: &Path) -> Result<(Vec<String>, Vec<Mount>), Error> {
    let listing = tokio::process::Command::new("ldd")
        .arg(agent)
        .output()
        .await
        .map_err(Error::io("list this program's libraries with ldd"))?;
    let (mut command, mut mounts) = (Vec::new(), vec![bind(agent, AGENT, true)]);
    for line in String::from_utf8_lossy(&listing.stdout).lines() {
        let Some(path) = line.split_whitespace().rfind(|word| word.starts_with('/')).map(Path::new)
        else {
            continue;
        };
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let target = format!("{LIBRARIES}/{name}");
        mounts.push(bind(path, &target, true));
        if name.starts_with("ld-") {
            command = vec![target, "--library-path".to_owned(), LIBRARIES.to_owned()];
        }
    }
    command.extend([AGENT, AGENT_FLAG].map(str::to_owned));
    Ok((command, mounts))
}
