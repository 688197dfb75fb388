//! Pull requests into `main`, their comments and their merges, and the routes that write them.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use super::Hub;
use super::rest::Answer;
use crate::git;

const LONGEST_BODY: usize = 65_536;

/// A pull request, from a branch into `main`.
#[derive(Clone, Debug, Default)]
pub struct Pull {
    /// Its branch.
    pub branch: String,
    /// The branch that it is aimed at, if that is not `main`. It still merges as if it were.
    pub base: Option<String>,
    /// Its title.
    pub title: String,
    /// Its description.
    pub body: Option<String>,
    /// Its labels.
    pub labels: Vec<String>,
    /// Whether it is closed.
    pub is_closed: bool,
    /// When it was closed. Without a time, that was long ago.
    pub closed_at: Option<jiff::Timestamp>,
    /// Whether it is a draft.
    pub is_draft: bool,
    /// Whether its branch is a fork's.
    pub is_fork: bool,
    /// Whether it is in the merge queue.
    pub is_queued: bool,
    /// The commit that merged it.
    pub merged_as: Option<String>,
}

/// A comment on a pull request.
#[derive(Clone, Debug)]
pub struct Comment {
    /// Its id.
    pub id: u64,
    /// The pull request's number.
    pub pull: usize,
    /// Its author's login.
    pub author: String,
    /// Its text.
    pub body: String,
}

fn invalid(message: String) -> Answer {
    let error = json!({"resource": "PullRequest", "code": "custom", "message": message});
    Answer::Status(422, json!({"message": "Validation Failed", "errors": [error], "status": "422"}))
}

impl Hub {
    /// The numbers of all pull requests.
    pub fn numbers(&self) -> std::ops::RangeInclusive<usize> {
        1..=usize::from(!self.pull.branch.is_empty()) + self.later_pulls.len()
    }

    /// A pull request.
    pub fn pull(&self, number: usize) -> &Pull {
        if number == 1 { &self.pull } else { &self.later_pulls[number - 2] }
    }

    /// Opens a pull request, and gives its number.
    pub fn add_pull(&mut self, pull: Pull) -> usize {
        if self.pull.branch.is_empty() {
            self.pull = pull
        } else {
            self.later_pulls.push(pull)
        }
        *self.numbers().end()
    }

    /// Closes a pull request.
    pub fn close(&mut self, number: usize) {
        self.head_of(number);
        let pull = self.pull_mut(number);
        (pull.is_closed, pull.closed_at) = (true, Some(jiff::Timestamp::now()));
    }

    /// Merges a pull request as a person or the queue would, and gives the commit.
    pub fn merge(&mut self, number: usize) -> String {
        let (head, base) = (self.head_of(number), self.tip("main").unwrap());
        let (tree, message) =
            (self.merged_tree(&head).unwrap(), format!("Merge pull request #{number}"));
        let commit = git(
            &self.repository(),
            &["commit-tree", &tree, "-p", &base, "-p", &head, "-m", &message],
        )
        .trim()
        .to_owned();
        git(&self.repository(), &["update-ref", "refs/heads/main", &commit]);
        self.close(number);
        self.pull_mut(number).merged_as.insert(commit).clone()
    }

    fn pull_mut(&mut self, number: usize) -> &mut Pull {
        if number == 1 { &mut self.pull } else { &mut self.later_pulls[number - 2] }
    }

    pub(super) fn number(&self, text: &str) -> Option<usize> {
        text.parse().ok().filter(|number| self.numbers().contains(number))
    }

    /// GitHub keeps a ref for each pull request's head. It outlives the branch, and is how a fork's is fetched.
    pub(super) fn head_of(&self, number: usize) -> String {
        let (pull, name) = (self.pull(number), format!("refs/pull/{number}/head"));
        let kept = fs::read_to_string(self.repository().join(&name))
            .ok()
            .map(|head| head.trim().to_owned());
        match self
            .tip(&pull.branch)
            .filter(|tip| kept.as_ref().is_none_or(|kept| kept != tip && !pull.is_closed))
        {
            Some(tip) => {
                git(&self.repository(), &["update-ref", &name, &tip]);
                tip
            }
            None => kept.unwrap(),
        }
    }

    /// The tree of a commit's merge into `main`, unless they conflict.
    pub(super) fn merged_tree(&self, commit: &str) -> Option<String> {
        let mut merge = Command::new("git");
        let output = merge
            .arg("-C")
            .arg(self.repository())
            .args(["merge-tree", "--write-tree", "main", commit])
            .output()
            .unwrap();
        output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
    }

    pub(super) fn mergeable_state(&self, number: usize) -> &'static str {
        let (pull, head) = (self.pull(number), self.head_of(number));
        let jobs = self.runs.get(&head).into_iter().flatten().flat_map(|run| &run.jobs);
        let jobs =
            jobs.filter(|job| job.conclusion.as_deref() == Some("success")).map(|job| &job.name);
        let statuses =
            self.statuses.iter().filter(|(_, state)| state == "success").map(|(name, _)| name);
        let passed: Vec<&String> = jobs.chain(statuses).collect();
        let lacks_a_check =
            self.required.iter().chain(&self.classic).any(|name| !passed.contains(&name));
        match () {
            () if pull.is_closed || self.is_slow_to_judge => "unknown",
            () if self.merged_tree(&head).is_none() => "dirty",
            () if pull.is_draft => "draft",
            () if lacks_a_check || self.has_rule("pull_request") => "blocked",
            () => "clean",
        }
    }

    fn has_rule(&self, kind: &str) -> bool {
        self.rules.iter().any(|rule| rule == kind)
    }

    pub(super) fn queue_result(&self, number: usize) -> Value {
        let status = if self.pull(number).is_queued { "enqueued" } else { "failed" };
        json!({"status": status, "details": {"message": format!("The request is {status}.")}})
    }

    pub(super) fn graphql(&mut self, body: &Value) -> Answer {
        let (variables, is_enqueue) = (
            &body["variables"],
            body["query"].as_str().is_some_and(|query| query.contains("enqueuePullRequest")),
        );
        let number = variables["id"].as_str().and_then(|id| self.number(id.strip_prefix('N')?));
        Answer::One(
            match number.filter(|number| is_enqueue && variables["head"] == self.head_of(*number)) {
                Some(number) => {
                    self.pull_mut(number).is_queued = true;
                    json!({"data": {"enqueuePullRequest": {"mergeQueueEntry": {"id": "Q1"}}}})
                }
                None => {
                    json!({"data": null, "errors": [{"message": "The request cannot be carried out."}]})
                }
            },
        )
    }

    pub(super) fn write(
        &mut self,
        method: &str,
        path: &[&str],
        body: &Value,
        login: &str,
    ) -> Option<Answer> {
        let text = |name: &str| body[name].as_str().map(str::to_owned);
        if text("body").is_some_and(|body| body.chars().count() > LONGEST_BODY) {
            return Some(invalid("Body is too long (maximum is 65536 characters)".to_owned()));
        }
        let comment = |hub: &Self, id: &str| {
            hub.comments.iter().position(|comment| comment.id.to_string() == id)
        };
        Some(match (method, path) {
            ("POST", ["pulls"]) => self.open_pull(Pull {
                branch: text("head")?,
                title: text("title")?,
                body: text("body"),
                ..Pull::default()
            }),
            ("PATCH", ["pulls", number]) => {
                let number = self.number(number)?;
                self.pull_mut(number).body = text("body").or(self.pull(number).body.clone());
                if body["state"] == "closed" {
                    self.close(number);
                }
                Answer::One(self.whole_pull_object(number))
            }
            ("PUT", ["pulls", number, "merge"]) => {
                self.merge_directly(self.number(number)?, text("sha"))
            }
            ("PUT", ["pulls", number, "merge-async"]) if !self.is_enterprise => {
                let number = self.number(number)?;
                if self.pull(number).is_queued {
                    return Some(Answer::One(self.queue_result(number)));
                }
                self.pull_mut(number).is_queued =
                    body["sha"] == self.head_of(number) && body["merge_action"] == "merge_queue";
                let details = json!({"message": "Merge request enqueued.", "uuid": "1", "merge_method": "default", "merge_action": "merge_queue", "expected_head_sha": body["sha"]});
                Answer::Status(202, json!({"status": "pending", "details": details}))
            }
            ("POST", ["issues", number, "comments"]) => {
                let comment = Comment {
                    id: self.next_id(),
                    pull: self.number(number)?,
                    author: login.to_owned(),
                    body: text("body")?,
                };
                self.comments.push(comment.clone());
                Answer::Status(201, self.comment_object(&comment))
            }
            ("PATCH", ["issues", "comments", id]) => {
                let index = comment(self, id)?;
                self.comments[index].body = text("body")?;
                Answer::One(self.comment_object(&self.comments[index]))
            }
            ("DELETE", ["issues", "comments", id]) => {
                self.comments.remove(comment(self, id)?);
                Answer::Status(204, Value::Null)
            }
            ("DELETE", ["git", "refs", "heads", name @ ..]) => {
                let name = name.join("/");
                if self.tip(&name).is_none() {
                    return Some(Answer::Refusal(422, "Reference does not exist"));
                }
                // GitHub closes a pull request whose branch goes.
                let is_from_it = |number: &usize| {
                    self.pull(*number).branch == name && !self.pull(*number).is_closed
                };
                self.numbers()
                    .filter(is_from_it)
                    .collect::<Vec<_>>()
                    .into_iter()
                    .for_each(|number| self.close(number));
                git(&self.repository(), &["update-ref", "-d", &format!("refs/heads/{name}")]);
                Answer::Status(204, Value::Null)
            }
            _ => return None,
        })
    }

    fn open_pull(&mut self, pull: Pull) -> Answer {
        let branch = &pull.branch;
        if self.tip(branch).is_none() {
            invalid(format!("{branch} is not a branch"))
        } else if self
            .numbers()
            .any(|number| self.pull(number).branch == *branch && !self.pull(number).is_closed)
        {
            invalid(format!("A pull request already exists for acme:{branch}."))
        } else if git(&self.repository(), &["rev-list", &format!("main..{branch}")]).is_empty() {
            invalid(format!("No commits between main and {branch}"))
        } else {
            let number = self.add_pull(pull);
            Answer::Status(201, self.whole_pull_object(number))
        }
    }

    /// The token is an administrator's, so a rule that blocks others does not stop it.
    fn merge_directly(&mut self, number: usize, head: Option<String>) -> Answer {
        if self.pull(number).is_closed || matches!(self.mergeable_state(number), "dirty" | "draft")
        {
            Answer::Refusal(405, "Pull Request is not mergeable")
        } else if head.is_some_and(|head| head != self.head_of(number)) {
            Answer::Refusal(409, "Head branch was modified. Review and try the merge again.")
        } else if self.has_rule("merge_queue") {
            Answer::Refusal(405, "Changes must be made through the merge queue")
        } else {
            Answer::One(
                json!({"sha": self.merge(number), "merged": true, "message": "Pull Request successfully merged"}),
            )
        }
    }
}
