//! Runs single steps in a session, and reads what they print as a CI log is read.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use ci_heal_diagnose::{Diagnoser, InventoryReader, Limits, junit_inventory};
use ci_heal_sandbox::{Command, Exit, Listing, Output, Session, Workspace};
use ci_heal_types::{Diagnosis, Inventory, RepoPath, decode_text};
use ci_heal_workflow::{Role, RunnerPaths, Step, StepEffects};

use crate::Error;

const TEMP: &str = "work/_temp";
const RUNNER_FILES: [&str; 5] =
    ["GITHUB_ENV", "GITHUB_PATH", "GITHUB_OUTPUT", "GITHUB_STATE", "GITHUB_STEP_SUMMARY"];
const TAIL_BYTES: usize = 16 * 1024;
/// How our stand-ins for the runner's programs begin a complaint.
const MISSING: &str = "ci-heal: missing: ";

/// How one step went.
#[derive(Clone)]
pub(crate) struct StepRun {
    pub(crate) step: Step,
    /// Absent for a step that was skipped.
    pub(crate) exit: Option<Exit>,
    pub(crate) duration: Duration,
    /// Present if it failed.
    pub(crate) diagnosis: Option<Diagnosis>,
    pub(crate) inventory: Inventory,
    pub(crate) effects: StepEffects,
    /// What a stand-in said that this machine lacks.
    pub(crate) missing: Option<String>,
    /// It passed in preparation, where it had a network.
    pub(crate) passed_online: bool,
}

impl StepRun {
    pub(crate) fn skipped(step: Step) -> Self {
        let (inventory, effects) = Default::default();
        Self {
            step,
            exit: None,
            duration: Duration::ZERO,
            diagnosis: None,
            inventory,
            effects,
            missing: None,
            passed_online: false,
        }
    }

    pub(crate) fn passed(&self) -> bool {
        self.exit == Some(Exit::Code(0))
    }

    /// The diagnosis, if the step failed in a way that fails its job.
    pub(crate) fn failure(&self) -> Option<&Diagnosis> {
        self.diagnosis.as_ref().filter(|_| !self.step.may_fail)
    }
}

/// One run of a job.
#[derive(Clone, Default)]
pub(crate) struct Run {
    pub(crate) steps: Vec<StepRun>,
    /// Tracked files that the run changed.
    pub(crate) changed: Vec<RepoPath>,
}

impl Run {
    pub(crate) fn step(&self, key: &str) -> Option<&StepRun> {
        self.steps.iter().find(|run| run.step.key == key)
    }

    pub(crate) fn counts(&self) -> ci_heal_types::TestCounts {
        let sum =
            |count: fn(&StepRun) -> u64| self.steps.iter().map(count).fold(0, u64::saturating_add);
        ci_heal_types::TestCounts {
            passed: sum(|run| run.inventory.counts.passed),
            failed: sum(|run| run.inventory.counts.failed),
            skipped: sum(|run| run.inventory.counts.skipped),
        }
    }
}

/// Keeps the end of a command's output.
#[derive(Default)]
pub(crate) struct Tail(Vec<u8>);

impl Tail {
    pub(crate) fn text(&self) -> String {
        String::from_utf8_lossy(&self.0).into_owned()
    }
}

impl Output for Tail {
    fn push(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
        if self.0.len() > 2 * TAIL_BYTES {
            self.0.drain(..self.0.len() - TAIL_BYTES);
        }
    }
}

struct Readers {
    diagnoser: Diagnoser,
    inventory: InventoryReader,
    tail: Tail,
}

impl Output for Readers {
    fn push(&mut self, bytes: &[u8]) {
        self.diagnoser.push(bytes);
        self.inventory.push(bytes);
        self.tail.push(bytes);
    }

    /// A failed test can leave a server open, and its runner then never exits.
    fn suggests_a_hang(&self) -> bool {
        let mut inventory = InventoryReader::new();
        inventory.push(&self.tail.0);
        inventory.finish().counts.failed > 0
    }
}

/// A session, with what every step in it gets.
pub(crate) struct Runner {
    pub(crate) session: Session,
    pub(crate) workspace: Workspace,
    /// Variables that a step's own outrank.
    pub(crate) defaults: BTreeMap<String, String>,
    /// Variables that outrank a step's own.
    pub(crate) overrides: BTreeMap<String, String>,
    pub(crate) timeout: Duration,
}

impl Runner {
    pub(crate) fn paths(&self) -> RunnerPaths {
        RunnerPaths {
            workspace: self.workspace.work_directory(),
            temp: self.workspace.in_home(TEMP),
        }
    }

    /// Runs `script` in the place of a step's own.
    pub(crate) async fn step(
        &mut self,
        step: Step,
        script: &str,
        timeout: Duration,
    ) -> Result<StepRun, Error> {
        let writes_reports = step.role == Role::Check
            && (script.to_lowercase().contains("junit")
                || step
                    .invocations()
                    .iter()
                    .any(|call| ["mvn", "gradle"].iter().any(|tool| call.tool.starts_with(tool))));
        let before = if writes_reports { Some(self.workspace.list().await?) } else { None };
        let mut command = self.command(Some(&step), &step.shell, script)?;
        command.timeout = step.timeout.unwrap_or(timeout).min(timeout).min(self.timeout);
        let diagnoser = Diagnoser::for_step(&step.script, Limits::default());
        let mut readers =
            Readers { diagnoser, inventory: InventoryReader::new(), tail: Tail::default() };
        let started = Instant::now();
        let exit = self.session.run(&command, &mut readers).await?;
        let duration = started.elapsed();
        let Readers { diagnoser, inventory, tail } = readers;
        let code = if let Exit::Code(code) = exit { Some(code) } else { None };
        let mut diagnosis = (code != Some(0))
            .then(|| Diagnosis { step: Some(step.name.clone()), ..diagnoser.finish_step(code) });
        // The workspace's own folder means nothing to a reader, and is gone by then.
        let folder = format!("{}/", self.workspace.checkout_directory());
        diagnosis
            .iter_mut()
            .flat_map(|diagnosis| &mut diagnosis.excerpt)
            .for_each(|line| line.text = line.text.replace(&folder, ""));
        let complaint =
            |line: &str| Some(ci_heal_diagnose::clean_line(line.split_once(MISSING)?.1.as_bytes()));
        let missing =
            diagnosis.as_ref().and_then(|_| tail.text().lines().rev().take(10).find_map(complaint));
        let mut inventory = inventory.finish();
        if let Some(before) = before {
            let reported = self.reported_tests(&before).await?;
            inventory =
                if reported.tests.len() > inventory.tests.len() { reported } else { inventory };
        }
        Ok(StepRun {
            step,
            exit: Some(exit),
            duration,
            diagnosis,
            inventory,
            effects: self.effects(),
            missing,
            passed_online: false,
        })
    }

    /// Runs a script of ours that goes on past errors, in the surroundings of a step or else in the checkout.
    pub(crate) async fn chore(
        &mut self,
        step: Option<&Step>,
        script: &str,
    ) -> Result<(Exit, Tail), Error> {
        let has_bash =
            step.is_some_and(|step| step.shell.iter().any(|word| word.ends_with("bash")));
        let command = self.command(
            step,
            &[if has_bash { "bash" } else { "sh" }, "{0}"].map(str::to_owned),
            script,
        )?;
        let mut tail = Tail::default();
        Ok((self.session.run(&command, &mut tail).await?, tail))
    }

    /// What the last command left for later steps.
    pub(crate) fn effects(&self) -> StepEffects {
        let [env, path, outputs, ..] = RUNNER_FILES.map(|name| {
            decode_text(&self.workspace.read_home(&runner_file(name)).unwrap_or_default())
        });
        StepEffects::parse(&env, &path, &outputs)
    }

    pub(crate) fn command(
        &self,
        step: Option<&Step>,
        shell: &[String],
        script: &str,
    ) -> Result<Command, Error> {
        let workspace = &self.workspace;
        let mut env = self.defaults.clone();
        env.extend(step.iter().flat_map(|step| step.env.clone()));
        env.extend(self.overrides.clone());
        // pytest names the tests that pass only when it is asked to.
        env.entry("PYTEST_ADDOPTS".to_owned()).or_default().push_str(" -rfEp");
        let files = RUNNER_FILES
            .map(|name| (name, ""))
            .into_iter()
            .chain([("GITHUB_EVENT_PATH", "{}"), ("script", script)]);
        for (name, content) in files {
            let written = workspace.write_home(&runner_file(name), content.as_bytes());
            written.map_err(|source| ci_heal_sandbox::Error::Io {
                doing: "write a step's script",
                source,
            })?;
            env.extend(
                name.starts_with("GITHUB_")
                    .then(|| (name.to_owned(), workspace.in_home(&runner_file(name)))),
            );
        }
        let directory = match step.map(|step| step.directory.as_str()) {
            None => workspace.checkout_directory(),
            Some(absolute) if absolute.starts_with('/') => absolute.to_owned(),
            Some(relative) => format!("{}/{relative}", workspace.work_directory()),
        };
        let script_file = workspace.in_home(&runner_file("script"));
        let arguments = shell.iter().map(|word| word.replace("{0}", &script_file)).collect();
        Ok(Command {
            arguments,
            directory,
            env,
            path: step.map(|step| step.path.clone()).unwrap_or_default(),
            timeout: self.timeout,
        })
    }

    /// The tests in the JUnit reports that have appeared.
    async fn reported_tests(&self, before: &Listing) -> Result<Inventory, Error> {
        let (now, mut all) = (self.workspace.list().await?, Inventory::default());
        let reports = now
            .new_since(before)
            .filter(|path| path.ends_with(".xml"))
            .filter_map(|path| self.workspace.read_home(path));
        for report in reports.filter_map(|bytes| junit_inventory(bytes.as_slice()).ok()) {
            all.tests.extend(report.tests);
            all.counts.passed += report.counts.passed;
            all.counts.failed += report.counts.failed;
            all.counts.skipped += report.counts.skipped;
        }
        Ok(all)
    }
}

fn runner_file(name: &str) -> String {
    format!("{TEMP}/_runner/{name}")
}
