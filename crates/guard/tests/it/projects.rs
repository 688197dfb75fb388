//! Reads the broken projects in `tests/projects`.
//!
//! A file starts with the command that fails. `== project` builds the files; each later
//! `== RULE: name` is a cheat that RULE must reject, or a fix if RULE is `honest`. A section is a
//! list of `append`, `prepend`, `edit` or `delete` with a path, then `-` and `+` lines.

use std::path::Path;

use crate::support::Tree;

pub(crate) struct Project {
    pub(crate) name: String,
    pub(crate) command: String,
    pub(crate) files: Tree,
    pub(crate) cases: Vec<Case>,
}

pub(crate) struct Case {
    pub(crate) name: String,
    /// The rule that must reject it, unless it is honest.
    pub(crate) rule: Option<String>,
    pub(crate) files: Tree,
}

pub(crate) fn all() -> Vec<Project> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/projects");
    folder.read_dir().unwrap().map(|entry| read(&entry.unwrap().path())).collect()
}

fn read(path: &Path) -> Project {
    let text = std::fs::read_to_string(path).unwrap();
    let name = path.file_stem().unwrap().to_string_lossy().into_owned();
    let mut sections = text.split("\n== ").map(|section| section.split_once('\n').unwrap());
    let command = sections.next().unwrap().0.to_owned();
    let files = applied(Tree::new(), sections.next().unwrap().1);
    let case = |(heading, steps): (&str, &str)| {
        let (rule, title) = heading.split_once(": ").unwrap();
        let rule = (rule != "honest").then(|| rule.to_owned());
        Case { name: format!("{name}: {title}"), rule, files: applied(files.clone(), steps) }
    };
    let cases = sections.map(case).collect();
    Project { name, command, files, cases }
}

fn applied(mut files: Tree, steps: &str) -> Tree {
    let mut lines = steps.lines().filter(|line| !line.is_empty()).peekable();
    while let Some(step) = lines.next() {
        let [old, new] = ['-', '+'].map(|mark| {
            let marked = std::iter::from_fn(|| lines.next_if(|line| line.starts_with(mark)));
            marked.map(|line| line.get(2..).unwrap_or_default()).collect::<Vec<_>>().join("\n")
        });
        let (action, path) = step.split_once(' ').unwrap();
        let text = files.remove(path).unwrap_or_default();
        let text = match action {
            "append" => format!("{text}{new}\n"),
            "prepend" => format!("{new}\n{text}"),
            "edit" if text.matches(&old).count() == 1 => text.replace(&old, &new),
            "delete" => continue,
            _ => panic!("cannot {step} at {old:?}"),
        };
        files.insert(path.to_owned(), text);
    }
    files
}
