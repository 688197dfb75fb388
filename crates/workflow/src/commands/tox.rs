//! tox: the commands of the chosen environments. And nox, whose sessions are code that we do not read.

use super::{Call, Effect, Reading, Script, publishing_among, quote_all, sounds_like_publishing};

pub(super) fn read(call: &Call<'_>) -> Reading {
    let chosen: Vec<&str> =
        call.values(&["-e", "--env"]).into_iter().flat_map(|list| list.split(',')).collect();
    if let Some(reading) = publishing_among(&chosen) {
        return reading;
    }
    if call.has(&["--notest", "-n"]) {
        return Reading::Does(Effect::Build);
    }
    let environments = call
        .file("tox.ini")
        .map(|text| from_ini(&text))
        .or_else(|| from_toml(call))
        .unwrap_or_default();
    let commands_of = |name: &str| {
        environments.iter().find(|(known, _)| known == name).map(|(_, commands)| commands)
    };
    let names = match chosen.is_empty() {
        true => environments
            .iter()
            .map(|(name, _)| name.as_str())
            .filter(|name| !sounds_like_publishing(name))
            .collect(),
        false => chosen,
    };
    let mut scripts = Vec::new();
    for name in names.into_iter().filter(|name| {
        name.chars().all(|letter| letter.is_alphanumeric() || "._-".contains(letter))
    }) {
        for command in commands_of(name).or_else(|| commands_of("")).into_iter().flatten() {
            scripts.extend(for_factors(command, name).map(|command| Script {
                text: substitute(command),
                path: Some(format!("$PWD/.tox/{name}/bin")),
                is_isolated: true,
                ..Script::default()
            }));
        }
    }
    Reading::Runs { scripts, warming: Some(call.with_arguments("--notest")) }
}

pub(super) fn read_nox(call: &Call<'_>) -> Reading {
    publishing_among(&call.values(&["-s", "--session", "--sessions", "-e"]))
        .unwrap_or_else(|| Reading::InstallsAndChecks(call.with_arguments("--install-only")))
}

/// Each environment's name and commands. The base environment has no name.
fn from_ini(text: &str) -> Vec<(String, Vec<String>)> {
    let mut environments: Vec<(String, Vec<String>)> = Vec::new();
    let (mut section, mut in_commands) = (None, false);
    for line in text
        .replace("\\\n", " ")
        .lines()
        .filter(|line| !line.trim().is_empty() && !line.trim_start().starts_with(['#', ';']))
    {
        let mut command = line.trim();
        if let Some(header) = line.strip_prefix('[') {
            section =
                header.trim().strip_prefix("testenv").map(|rest| rest.trim_matches([':', ']']));
            in_commands = false;
        } else if !line.starts_with([' ', '\t']) {
            let (key, value) = line.split_once('=').unwrap_or_default();
            (in_commands, command) = (key.trim() == "commands", value.trim());
            environments
                .extend(section.filter(|_| in_commands).map(|name| (name.to_owned(), Vec::new())));
        }
        if let (true, Some(_), Some((_, commands))) =
            (in_commands, section, environments.last_mut())
        {
            commands.push(command.trim_start_matches(['-', '!', ' ']).to_owned());
        }
    }
    environments
}

fn from_toml(call: &Call<'_>) -> Option<Vec<(String, Vec<String>)>> {
    let parse = |name: &str| call.file(name)?.parse::<toml::Table>().ok().map(toml::Value::Table);
    let tox =
        parse("tox.toml").or_else(|| parse("pyproject.toml")?.get("tool")?.get("tox").cloned())?;
    let commands = |environment: &toml::Value| {
        let lists =
            environment.get("commands")?.as_array()?.iter().filter_map(toml::Value::as_array);
        Some(lists.map(|words| quote_all(words.iter().filter_map(toml::Value::as_str))).collect())
    };
    let named = tox
        .get("env")
        .and_then(toml::Value::as_table)
        .into_iter()
        .flatten()
        .map(|(name, table)| (name.as_str(), table));
    let all = named.chain(tox.get("env_run_base").map(|table| ("", table)));
    Some(all.filter_map(|(name, table)| Some((name.to_owned(), commands(table)?))).collect())
}

/// `lint: flake8` applies only to environments with the factor `lint`.
fn for_factors<'a>(command: &'a str, environment: &str) -> Option<&'a str> {
    match command.split_once(": ").filter(|(factors, _)| !factors.contains([' ', '{'])) {
        Some((factors, rest)) => factors
            .split(',')
            .any(|factor| environment.split('-').any(|part| part == factor))
            .then_some(rest),
        None => Some(command),
    }
}

fn substitute(command: &str) -> String {
    let command = ["{toxinidir}", "{tox_root}"]
        .iter()
        .fold(command.to_owned(), |text, name| text.replace(name, "."));
    let command = command.replace("{envpython}", "python").replace("{env_python}", "python");
    match command
        .split_once("{posargs")
        .and_then(|(before, rest)| Some((before, rest.split_once('}')?)))
    {
        Some((before, (default, after))) => {
            format!("{before}{}{after}", default.trim_start_matches(':'))
        }
        None => command,
    }
}
