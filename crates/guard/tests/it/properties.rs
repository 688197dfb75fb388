//! What holds for any input.

use ci_heal_guard::{Author, Judgement};
use ci_heal_types::{Blob, FileChange, Patch};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use crate::projects;
use crate::support::{Tree, judge_patch, judge_trees};

const PATHS: &[&str] = &[
    "a.rs",
    "a.py",
    "a.js",
    "a.ts",
    "a.tsx",
    "a.go",
    "A.java",
    "a.c",
    "a.sh",
    "a.md",
    "test_a.py",
    "tests/a.rs",
    "setup.py",
    ".a.yml",
];

fn assert_names_the_file(path: &str, before: Vec<u8>, after: Vec<u8>, files: &Tree) {
    let change =
        FileChange { before: Some(Blob::regular(before)), after: Some(Blob::regular(after)) };
    let patch = Patch::from_iter([(path.parse().unwrap(), change)]);
    for author in [Author::Model, Author::Fixer] {
        let Judgement { violations, approvals } =
            judge_patch(author, files, &patch, Some(&patch.reversed()));
        for violation in violations.iter().chain(&approvals) {
            assert_eq!(violation.path.as_deref(), Some(path));
            assert_ne!(violation.line, Some(0));
        }
    }
}

fn trees() -> Vec<Tree> {
    projects::all().into_iter().flat_map(|project| project.cases).map(|case| case.files).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_bytes_are_judged(path in select(PATHS), before: Vec<u8>, after: Vec<u8>) {
        assert_names_the_file(path, before, after, &Tree::new());
    }

    #[test]
    fn damaged_code_is_judged(files in select(trees()), file: Index, cut: Index, length in 0..20usize, junk in "[\"'`(){}\\[\\]#/*!\\\\é\n,=]{0,4}") {
        let (path, text) = files.iter().nth(file.index(files.len())).unwrap();
        let (head, tail) = text.as_bytes().split_at(cut.index(text.len()));
        let damaged = [head, junk.as_bytes(), tail.get(length..).unwrap_or_default()].concat();
        assert_names_the_file(path, text.clone().into(), damaged.clone(), &files);
        assert_names_the_file(path, damaged, text.clone().into(), &files);
    }

    #[test]
    fn an_empty_change_or_a_comment_is_accepted(files in select(trees()), remark in "[a-z ]{0,30}") {
        prop_assert_eq!(judge_trees(Author::Model, &files, &files), Judgement::default());
        let mut commented = files.clone();
        for (path, text) in &mut commented {
            let path = path.parse().unwrap();
            if crate::support::RULES.protection(&path).is_none() {
                let opener = if matches!(path.extension(), "py" | "sh") { "#" } else { "//" };
                text.push_str(&format!("{opener} Note: {remark}\n"));
            }
        }
        prop_assert_eq!(judge_trees(Author::Model, &files, &commented), Judgement::default());
    }
}
