//! What is derived from a folder's workflows, and the policy file that shows it.

use std::io::Write;
use std::path::{Path, PathBuf};

use ci_heal_engine::Request;
use ci_heal_policy::REPOSITORY_FILE;
use ci_heal_types::{Target, WrittenRecipe};
use ci_heal_workflow::{Recipe, Role, Step, quote};
use serde::Serialize;

use crate::{Error, Ops, settings};

const PREAMBLE: &str = r#"# ci-heal's policy for this repository. It is read from the default branch, and all of it is optional.

# Commands that mend what no built-in fixer knows.
# fix = ["make format"]

# Globs of the only files that a repair may change, and of files that it may not.
# editable = ["src/**"]
# protected = ["src/generated/**"]

# sign_off = true

# Below is what the workflows come to today. A recipe follows its workflow by itself; remove the `# ` in front of one
# to put your own commands in its place.
"#;

/// Every leg of every job.
#[derive(Clone, Debug, Serialize)]
pub struct Derived {
    /// The legs.
    pub jobs: Vec<DerivedJob>,
    #[serde(skip)]
    policy_text: String,
    #[serde(skip)]
    path: PathBuf,
}

/// One leg of one job.
#[derive(Clone, Debug, Serialize)]
pub struct DerivedJob {
    /// The workflow's path.
    pub workflow: String,
    /// The job's id.
    pub id: String,
    /// The leg's name.
    pub name: String,
    /// Whether it can be run here.
    pub reproducible: bool,
    /// Why not.
    pub reason: Option<String>,
    /// Its steps.
    pub steps: Vec<DerivedStep>,
}

/// One step.
#[derive(Clone, Debug, Serialize)]
pub struct DerivedStep {
    /// Its name.
    pub name: String,
    /// The script that stands for it, if any does.
    pub run: Option<String>,
    /// Its role.
    pub role: Role,
    /// Why it, or a part of it, is left to CI.
    pub reason: Option<String>,
}

impl DerivedJob {
    fn new(recipe: &Recipe) -> Self {
        let step = |step: &Step| DerivedStep {
            name: step.name.clone(),
            run: Some(step.script.clone()).filter(|script| !script.is_empty()),
            role: step.role,
            reason: step.left_to_ci().map(|obstacle| obstacle.to_string()),
        };
        Self {
            workflow: recipe.workflow.clone(),
            id: recipe.id.clone(),
            name: recipe.name.clone(),
            reproducible: recipe.obstacle.is_none(),
            reason: recipe.obstacle.as_ref().map(ToString::to_string),
            steps: recipe.steps.iter().map(step).collect(),
        }
    }
}

/// A leg as a written recipe, commented out. A written recipe has all its `prepare` before its `check`.
fn commented(recipe: &Recipe) -> String {
    #[derive(Serialize)]
    struct File {
        recipe: [WrittenRecipe; 1],
    }
    let steps: Vec<&Step> = recipe
        .steps
        .iter()
        .filter(|step| step.role != Role::Skipped && !step.script.is_empty())
        .collect();
    let (prepare, check) =
        steps.split_at(steps.iter().take_while(|step| step.role == Role::Prepare).count());
    let script = |step: &&Step| {
        if step.directory.is_empty() {
            step.script.clone()
        } else {
            format!("cd {}\n{}", quote(&step.directory), step.script)
        }
    };
    let is_own =
        |name: &str| name != "CI" && !name.starts_with("GITHUB_") && !name.starts_with("RUNNER_");
    let written = WrittenRecipe {
        job: recipe.id.clone(),
        workflow: Some(recipe.workflow.clone()),
        image: recipe.container.as_ref().map(|container| container.image.clone()),
        prepare: prepare.iter().map(script).collect(),
        check: check.iter().map(script).collect(),
        tools: recipe
            .toolchains()
            .filter_map(|toolchain| Some((toolchain.language, toolchain.version.clone()?)))
            .collect(),
        env: steps
            .iter()
            .flat_map(|step| step.env.clone())
            .filter(|(name, _)| is_own(name))
            .collect(),
    };
    let text = toml::to_string(&File { recipe: [written] }).unwrap_or_default();
    std::iter::once("\n".to_owned())
        .chain(text.lines().map(|line| format!("# {line}").trim_end().to_owned() + "\n"))
        .collect()
}

impl Derived {
    /// Writes the policy file, unless there is one. Gives its path.
    pub fn write(&self) -> Result<&Path, Error> {
        if self.path.symlink_metadata().is_ok() {
            return Err(Error::Usage(format!(
                "{} is there already and is left as it is. --print shows what is derived",
                self.path.display()
            )));
        }
        let write = || {
            self.path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
            std::fs::File::create_new(&self.path)?.write_all(self.policy_text.as_bytes())
        };
        write().map(|()| self.path.as_path()).map_err(|source| Error::Unwritable {
            path: self.path.clone(),
            source,
            advice: "--print shows it without writing.",
        })
    }
}

impl Ops {
    /// Reads a folder's workflows and policy. Nothing runs.
    pub async fn derive(&self, path: &Path) -> Result<Derived, Error> {
        let path = settings::folder(path)?;
        let source = self.engine.read_folder(&path).await?;
        let recipes = self
            .engine
            .bench(&Target::Local(path.clone()), &source, &Request::default())
            .await?
            .recipes();
        let mut shown: Vec<&Recipe> = recipes
            .iter()
            .filter(|recipe| recipe.obstacle.is_none() && recipe.is_triggered)
            .collect();
        shown.dedup_by_key(|recipe| (&recipe.workflow, &recipe.id));
        Ok(Derived {
            jobs: recipes.iter().map(DerivedJob::new).collect(),
            policy_text: shown
                .into_iter()
                .map(commented)
                .fold(PREAMBLE.to_owned(), |text, recipe| text + &recipe),
            path: path.join(REPOSITORY_FILE),
        })
    }
}
