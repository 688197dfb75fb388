//! The dashboard with no account: the real server and worker, healing a small crate on a fake GitHub.
//!
//! The model is a fake too, and gives the answers that are written here.

#![allow(
    clippy::unwrap_used,
    clippy::print_stdout,
    reason = "it talks to a person, and a broken fake should stop it"
)]

#[path = "../src/main.rs"]
mod api;

use std::io::BufRead;
use std::process::ExitCode;

use ci_heal_testkit::{API_TOKEN, Api, Project, Pull, Reply, World, eventually};
use serde_json::json;

/// Makes this program the `api` command, so that nothing else has to be built.
const AS_SERVER: &str = "CI_HEAL_DEMO_SERVER";
const NIGHTLY_LOG: &str = "##[group]Run cargo build --release\ncargo build --release\n##[endgroup]\n\
    error[E0425]: cannot find value `discount` in this scope\n  --> src/checkout.rs:41:13\n\
    error: could not compile `app` (lib) due to 1 previous error\n##[error]Process completed with exit code 101.\n";

struct Demo {
    api: Api,
    world: World,
}

impl Demo {
    fn start() -> Self {
        let world = World::new(std::env::current_exe().unwrap().to_str().unwrap())
            .with_model()
            .with_env(AS_SERVER, "1")
            .with_config("[[repository]]\nname = \"acme/app\"");
        world.github.open(&Project::rust(), &Project::misformatted());
        Self {
            api: Api::spawn(world.command(&["--listen", "127.0.0.1:0"]).envs(Api::secrets())),
            world,
        }
    }

    fn open(&self, branch: &str, project: Project, is_draft: bool) -> String {
        let head = self.world.github.push(branch, &project.with("NOTES.md", branch));
        self.world.github.hub().add_pull(Pull {
            branch: branch.to_owned(),
            is_draft,
            ..Pull::default()
        });
        head
    }

    /// The fake model answers in order, so tasks take turns.
    fn follow(&self, head: &str, story: &str) {
        println!("  {story}");
        eventually(story, || {
            let tasks = self.api.get("/api/v1/tasks").is(200);
            tasks["tasks"]
                .as_array()
                .unwrap()
                .iter()
                .any(|task| task["head"] == head && !task["outcome"].is_null())
        });
    }

    fn tell_stories(&self) {
        self.follow(&self.world.github.head(), "rustfmt mends a pull request");

        self.world.model.will([
            answer("The test expects 5, so I changed it to 6.", "tests/total.rs", "5", "6"),
            answer(
                "`total` multiplies the prices, and should add them.",
                "src/lib.rs",
                "product()",
                "sum()",
            ),
        ]);
        let head = self.open("faster-totals", Project::buggy(), false);
        self.follow(&head, "the model tries to change a test, is refused, and then mends the code");

        self.world.model.will([Reply::answer(
            json!({"explanation": "I cannot tell what `total` is meant to return."}),
        )]);
        let head = self.open(
            "flaky",
            Project::buggy().edited("src/lib.rs", "product()", "count() as u32"),
            false,
        );
        self.follow(
            &head,
            "the model gives up on a failure, which then passes when it is run again",
        );
        self.world.github.rerun(&head, |job| job.conclusion = Some("success".to_owned()));

        self.world.model.will([Reply::answer(json!({"explanation": "The change looks deliberate. Its author must say what the tests should expect."}))]);
        let doubled = Project::rust().edited("src/lib.rs", "sum()", "sum::<u32>() * 2");
        self.follow(&self.open("double-prices", doubled, false), "a failure is left to a person");

        let head = self.open("draft", Project::misformatted(), true);
        self.follow(&head, "a draft's patch waits for your approval");

        let import = json!({"name": "nightly release build", "log": NIGHTLY_LOG});
        self.api.call("POST", "/api/v1/tasks/import", &import).is(200);
        let watch = json!({"ref": "acme/app#4", "name": "review-agent"});
        self.api.call("POST", "/api/v1/watches", &watch).is(200);
        println!("  a log is imported, and an outside agent watches a pull request");
    }
}

fn answer(explanation: &str, path: &str, old: &str, new: &str) -> Reply {
    Reply::answer(
        json!({"explanation": explanation, "edits": [{"path": path, "oldText": old, "newText": new}]}),
    )
}

fn main() -> ExitCode {
    ci_heal_ops::process::run_agent_if_asked();
    if std::env::var_os(AS_SERVER).is_some() {
        return api::main();
    }
    let demo = Demo::start();
    println!("Open {}/?token={API_TOKEN} and watch:", demo.api.url);
    demo.tell_stories();
    println!("Enter breaks another pull request. Ctrl-D stops, and removes everything.");
    for (number, _) in std::io::stdin().lock().lines().map_while(Result::ok).enumerate() {
        demo.open(&format!("change-{number}"), Project::misformatted(), false);
    }
    ExitCode::SUCCESS
}
