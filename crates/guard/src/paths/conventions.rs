//! Applies the tables of names to a path.

use ci_heal_types::RepoPath;
use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use super::{Protection, tables};
use crate::{Error, languages};

#[derive(Clone, Debug)]
pub(super) struct Conventions {
    fixture_folders: GlobSet,
    output_folders: GlobSet,
    expectations: GlobSet,
    lockfiles: GlobSet,
    configuration: GlobSet,
    build_scripts: GlobSet,
    top_scripts: GlobSet,
    script_folders: GlobSet,
    check_scripts: GlobSet,
    configuration_folders: GlobSet,
    tool_names: GlobSet,
    tool_folders: GlobSet,
    top_tool_folders: GlobSet,
    hooks: GlobSet,
    source_folders: GlobSet,
    test_folders: GlobSet,
    top_test_folders: GlobSet,
    tests: GlobSet,
}

impl Conventions {
    pub(super) fn new() -> Result<Self, Error> {
        Ok(Self {
            fixture_folders: globs(tables::FIXTURE_FOLDERS)?,
            output_folders: globs(tables::OUTPUT_FOLDERS)?,
            expectations: globs(tables::EXPECTATIONS)?,
            lockfiles: globs(tables::LOCKFILES)?,
            configuration: globs(tables::CONFIGURATION)?,
            build_scripts: globs(tables::BUILD_SCRIPTS)?,
            top_scripts: globs(tables::TOP_SCRIPTS)?,
            script_folders: globs(tables::SCRIPT_FOLDERS)?,
            check_scripts: globs(tables::CHECK_SCRIPTS)?,
            configuration_folders: globs(tables::CONFIGURATION_FOLDERS)?,
            tool_names: globs(tables::TOOL_NAMES)?,
            tool_folders: globs(tables::TOOL_FOLDERS)?,
            top_tool_folders: globs(tables::TOP_TOOL_FOLDERS)?,
            hooks: globs(tables::HOOKS)?,
            source_folders: globs(tables::SOURCE_FOLDERS)?,
            test_folders: globs(tables::TEST_FOLDERS)?,
            top_test_folders: globs(tables::TOP_TEST_FOLDERS)?,
            tests: globs(tables::TESTS)?,
        })
    }

    pub(super) fn protection(&self, path: &RepoPath) -> Option<Protection> {
        let lower = path.to_ascii_lowercase();
        let parts: Vec<&str> = lower.split('/').collect();
        let (name, folders) = parts.split_last()?;
        let is_code = languages::is_code(path);
        if parts.first() == Some(&".github") {
            Some(Protection::Workflow)
        } else if any_of(&self.fixture_folders, folders) {
            Some(Protection::Expectation)
        } else if self.lockfiles.is_match(name) {
            Some(Protection::Lockfile)
        } else if self.expectations.is_match(name)
            || (!is_code && any_of(&self.output_folders, folders))
        {
            Some(Protection::Expectation)
        } else if self.is_configuration(folders, name) {
            Some(Protection::Configuration)
        } else if self.is_test_folder(folders) {
            let is_test = is_code && !any_of(&self.output_folders, folders);
            Some(if is_test { Protection::Test } else { Protection::Expectation })
        } else if is_code {
            (self.tests.is_match(name) || is_test_class(path) || is_behave_code(&parts))
                .then_some(Protection::Test)
        } else {
            let is_data = self.tests.is_match(name) && !languages::is_prose(path);
            is_data.then_some(Protection::Expectation)
        }
    }

    pub(super) fn may_be_source(&self, path: &RepoPath) -> bool {
        let lower = path.to_ascii_lowercase();
        let parts: Vec<&str> = lower.split('/').collect();
        let Some((name, folders)) = parts.split_last() else { return false };
        let stem = name.rsplit_once('.').map_or(*name, |(stem, _)| stem);
        matches!(languages::of(path, "").family, "python" | "javascript")
            && (stem == "test" || stem.ends_with("_test") || stem.ends_with("-test"))
            && any_of(&self.source_folders, folders)
            && !self.is_test_folder(folders)
    }

    fn is_configuration(&self, folders: &[&str], name: &str) -> bool {
        let among_scripts = top_is(&self.script_folders, folders);
        self.configuration.is_match(name)
            || self.hooks.is_match(name)
            || any_of(&self.tool_folders, folders)
            || top_is(&self.top_tool_folders, folders)
            || (any_of(&self.configuration_folders, folders)
                && !any_of(&self.source_folders, folders)
                && self.tool_names.is_match(name))
            || (self.build_scripts.is_match(name) && !any_of(&self.source_folders, folders))
            || ((folders.is_empty() || among_scripts) && self.top_scripts.is_match(name))
            || (among_scripts && folders.len() == 1 && self.check_scripts.is_match(name))
    }

    fn is_test_folder(&self, folders: &[&str]) -> bool {
        // Below `src/main`, folders are the names of a JVM project's packages.
        let main = folders.windows(2).position(|pair| pair == ["src", "main"]);
        any_of(&self.test_folders, &folders[..main.unwrap_or(folders.len())])
            || top_is(&self.top_test_folders, folders)
    }
}

fn is_behave_code(parts: &[&str]) -> bool {
    let has_steps = parts.windows(2).any(|pair| pair == ["features", "steps"]);
    (has_steps && parts.last().is_some_and(|name| name.ends_with(".py")))
        || parts == ["features", "environment.py"]
}

fn is_test_class(path: &RepoPath) -> bool {
    let class = path.file_name().split('.').next().unwrap_or_default();
    let has_prefix =
        class.strip_prefix("Test").is_some_and(|rest| rest.starts_with(char::is_uppercase));
    let has_suffix = |suffix: &&str| {
        class
            .strip_suffix(suffix)
            .is_some_and(|rest| *suffix != "IT" || rest.ends_with(char::is_lowercase))
    };
    tables::CLASS_EXTENSIONS.contains(&path.extension())
        && !path.contains("src/main/")
        && (has_prefix || tables::CLASS_SUFFIXES.iter().any(has_suffix))
}

fn any_of(names: &GlobSet, folders: &[&str]) -> bool {
    folders.iter().any(|folder| names.is_match(folder))
}

fn top_is(names: &GlobSet, folders: &[&str]) -> bool {
    folders.first().is_some_and(|folder| names.is_match(folder))
}

fn globs(table: &str) -> Result<GlobSet, Error> {
    let mut set = GlobSetBuilder::new();
    for glob in table.split_whitespace() {
        set.add(GlobBuilder::new(glob).empty_alternates(true).build()?);
    }
    Ok(set.build()?)
}
