//! An outside agent as the top rung.

use ci_heal_testkit::{Project, World};
use serde_json::json;

use crate::world;

const KEY: &str = "the-agents-own-key-0123";

fn with_agent(world: World, script: &str) -> World {
    let config = format!(
        "[model]\nprovider = \"command\"\ncommand = [\"sh\", \"-c\", {script:?}]\nenv = [\"AGENT_KEY\"]"
    );
    world.with_env("AGENT_KEY", KEY).with_env("OTHER_KEY", "not for it").with_config(&config)
}

fn heals_with_only_its_own_variables(world: World) {
    let script = "grep -q adds_prices && test -n \"$AGENT_KEY\" && test -z \"$OTHER_KEY$GITHUB_TOKEN\" && \
                  sed s/product/sum/ src/lib.rs > scratch.txt && cp scratch.txt src/lib.rs && cargo build -q && echo \"Done with $AGENT_KEY\"";
    let world = with_agent(world, script);
    let ran = world.heal(&Project::buggy().running(&["test -z \"$AGENT_KEY\"", "cargo test"]));
    ran.ends("verified")
        .has("/method", "agent")
        .has("/changedFiles", json!(["src/lib.rs"]))
        .has("/explanation", "Done with ***");
    assert!(world.read("src/lib.rs").contains("product"));
}

#[test]
fn its_diff_is_a_candidate() {
    heals_with_only_its_own_variables(world());
}

#[test]
#[ignore = "needs bubblewrap"]
fn it_works_in_the_sandbox() {
    heals_with_only_its_own_variables(world().in_sandbox("bubblewrap"));
}

#[test]
fn its_diff_is_held_to_the_guard() {
    with_agent(world(), "rm tests/total.rs")
        .heal(&Project::buggy())
        .ends("no_fix")
        .mentions("/message", "protected-test");
    with_agent(world(), "echo \"// $AGENT_KEY\" >> src/lib.rs")
        .heal(&Project::buggy())
        .ends("no_fix")
        .mentions("/message", "its own secrets");
    with_agent(world(), "exit 7")
        .heal(&Project::buggy())
        .ends("no_fix")
        .mentions("/message", "status 7");
}
