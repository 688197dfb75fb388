//! What lets steps that install as they run do so again without a network.

use std::collections::BTreeSet;

use ci_heal_sandbox::Workspace;
use ci_heal_workflow::quote;

pub(crate) const PIP_LOG: &str = ".ci-heal/pip.log";
const WHEELHOUSE: &str = ".ci-heal/wheelhouse";

const SWITCHES: [(&str, &str); 9] = [
    ("CARGO_NET_OFFLINE", "true"),
    ("COREPACK_ENABLE_NETWORK", "0"),
    ("GOPROXY", "off"),
    ("MAVEN_ARGS", "--offline"),
    ("PIP_NO_INDEX", "1"),
    ("UV_OFFLINE", "1"),
    ("YARN_ENABLE_OFFLINE_MODE", "1"),
    ("npm_config_offline", "true"),
    ("pnpm_config_offline", "true"),
];

/// The variables that send each tool to its cache.
pub(crate) fn variables(
    workspace: &Workspace,
    find_links: &str,
) -> impl Iterator<Item = (String, String)> {
    let links = format!("{find_links} {}", workspace.in_home(WHEELHOUSE)).trim().to_owned();
    SWITCHES
        .into_iter()
        .map(|(name, value)| (name.to_owned(), value.to_owned()))
        .chain([("PIP_FIND_LINKS".to_owned(), links)])
}

/// pip cannot install from its own cache. This script saves all that its log shows it to have fetched, for builds and tox too.
pub(crate) fn wheelhouse_script(workspace: &Workspace) -> Option<String> {
    let log = workspace.read_home(PIP_LOG)?;
    let requirement = |line: &str| {
        let (_, fetched) =
            line.split_once(" Downloading ").or_else(|| line.split_once(" Using cached "))?;
        let file = fetched.split(' ').next()?.rsplit('/').next()?;
        let (name, version) = match file.strip_suffix(".whl") {
            Some(wheel) => wheel
                .split_once('-')
                .and_then(|(name, rest)| Some((name, rest.split('-').next()?)))?,
            None => file.strip_suffix(".tar.gz")?.rsplit_once('-')?,
        };
        Some(quote(&format!("{name}=={version}")))
    };
    let requirements: BTreeSet<String> =
        String::from_utf8_lossy(&log).lines().filter_map(requirement).collect();
    let all = requirements.into_iter().reduce(|all, next| format!("{all} {next}"))?;
    let save = format!(
        "python3 -m pip wheel --quiet --no-deps --wheel-dir {}",
        quote(&workspace.in_home(WHEELHOUSE))
    );
    // Two versions of one package cannot be asked for at once.
    Some(format!(
        "unset PIP_CONSTRAINT; {save} -- {all} || for one in {all}; do {save} -- \"$one\" || true; done"
    ))
}
