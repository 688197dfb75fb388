//! What a branch requires: the union of its rulesets and its classic protection.

use std::collections::BTreeSet;

use ci_heal_types::RepoName;
use serde_json::Value;

use crate::{Client, Error};

/// Rules that cannot stand in the way of a merge whose required checks have passed.
const HARMLESS: [&str; 5] = [
    "creation",
    "deletion",
    "non_fast_forward",
    "required_linear_history",
    "required_status_checks",
];

/// The rules in force on a branch.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Rules {
    /// The checks that must pass.
    pub checks: BTreeSet<String>,
    /// Whether changes go through a merge queue.
    pub has_merge_queue: bool,
    /// Whether a merge may depend on more than those checks, such as a review. Only GitHub can then tell.
    pub has_other_conditions: bool,
    /// The ways to merge that they forbid.
    pub(crate) forbidden_methods: BTreeSet<&'static str>,
}

pub(crate) const MERGE_METHODS: [&str; 3] = ["merge", "squash", "rebase"];

fn names(list: &Value) -> impl Iterator<Item = String> {
    let checks = list.as_array().into_iter().flatten();
    checks.filter_map(|check| check.as_str().or(check["context"].as_str())).map(str::to_owned)
}

fn classic_checks(requirement: &Value) -> BTreeSet<String> {
    names(&requirement["checks"]).chain(names(&requirement["contexts"])).collect()
}

impl Client {
    /// The rules on a branch. Nothing, where they cannot be read: that does not mean that there are none.
    pub async fn rules(&self, repository: &RepoName, branch: &str) -> Result<Option<Rules>, Error> {
        let (rulesets, classic) = match tokio::try_join!(
            self.rulesets(repository, branch),
            self.classic(repository, branch)
        ) {
            Err(error) if error.is_unavailable() => return Ok(None),
            other => other?,
        };
        let mut rules = Rules {
            has_other_conditions: classic.is_some(),
            checks: classic.unwrap_or_default(),
            ..Rules::default()
        };
        for rule in &rulesets {
            let (kind, parameters) =
                (rule["type"].as_str().unwrap_or_default(), &rule["parameters"]);
            rules.checks.extend(names(&parameters["required_status_checks"]));
            rules.has_merge_queue |= kind == "merge_queue";
            rules.has_other_conditions |= !HARMLESS.contains(&kind)
                || parameters["strict_required_status_checks_policy"] == true;
            let allowed = parameters["allowed_merge_methods"].as_array();
            rules.forbidden_methods.extend(MERGE_METHODS.into_iter().filter(|method| {
                allowed.is_some_and(|allowed| !allowed.contains(&(*method).into()))
                    || (kind, *method) == ("required_linear_history", "merge")
            }));
        }
        Ok(Some(rules))
    }

    async fn rulesets(&self, repository: &RepoName, branch: &str) -> Result<Vec<Value>, Error> {
        match self.list(self.in_repository(repository, &["rules", "branches", branch]), None).await
        {
            // The repository's plan has no rules.
            Err(Error::Refused { status: 403, message, .. })
                if message.starts_with("Upgrade to") =>
            {
                Ok(Vec::new())
            }
            other => other,
        }
    }

    /// The checks that classic protection requires, if the branch has any such protection.
    async fn classic(
        &self,
        repository: &RepoName,
        name: &str,
    ) -> Result<Option<BTreeSet<String>>, Error> {
        let branch = self.branch(repository, name).await?;
        let shown = classic_checks(&branch.protection["required_status_checks"]);
        if !shown.is_empty() {
            return Ok(Some(shown));
        }
        if !branch.protected || branch.protection["enabled"] == false {
            return Ok(None);
        }
        // The branch may hide its requirements from all but administrators. A plain 404 here proves nothing.
        let url = self
            .in_repository(repository, &["branches", name, "protection", "required_status_checks"]);
        match self.get::<Value>(url).await {
            Err(Error::Refused { status: 404, message, .. })
                if message == "Branch not protected" =>
            {
                Ok(None)
            }
            Err(Error::Refused { status: 404, message, .. }) if message.contains("not enabled") => {
                Ok(Some(shown))
            }
            requirement => Ok(Some(classic_checks(&requirement?))),
        }
    }
}
