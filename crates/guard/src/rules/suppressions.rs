//! Directives that silence a linter, a formatter or a type checker. They may move, but not grow.

use ci_heal_types::Violation;

use crate::edit::{Edit, surplus};
use crate::pattern::Pattern;
use crate::rule::{Rule, quoted};
use crate::syntax::Source;

/// How much code a directive covers.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Reach {
    Line,
    Item,
    Block,
    File,
}

/// A family of directives. The group of `pattern` lists the silenced rules; none means all.
struct Directive {
    tool: &'static str,
    reach: Reach,
    pattern: Pattern,
}

const fn directive(tool: &'static str, reach: Reach, pattern: &'static str) -> Directive {
    Directive { tool, reach, pattern: Pattern(pattern) }
}

const IN_COMMENTS: &[Directive] = &[
    directive("noqa", Reach::Line, r"(?i) \#\s*noqa\b (?: :\s* ((?:[a-z]+\d+[,\s]*)+) )?"),
    directive(
        "noqa",
        Reach::File,
        r"(?i) \#\s*(?:ruff|flake8)\s*[:=]\s*noqa\b (?: :\s* ((?:[a-z]+\d+[,\s]*)+) )?",
    ),
    directive(
        "types",
        Reach::Line,
        r"\#\s* (?:type|pyright|ty|pyrefly|pytype) :\s* (?:ignore|disable) (?: \s*\[([^\]]*)\] )? | \#\s*pyre-(?:ignore|fixme)",
    ),
    directive(
        "types",
        Reach::File,
        r"\#\s* (?: mypy:\s*(.*) | pyright:\s*(basic|.*=\s*(?:false|none).*) )",
    ),
    directive("pylint", Reach::Line, r"\#\s* pylint:\s* disable(?:-next)?\s*=\s* ([\w,\s-]*)"),
    directive(
        "python",
        Reach::Line,
        r"\#\s* ( nosec\b | fmt:\s*skip | isort:\s*skip\b | ruff:\s*ignore\S* )",
    ),
    directive(
        "python",
        Reach::Block,
        r"\#\s* ( fmt:\s*off | yapf:\s*disable | isort:\s*off | autopep8:\s*off | ruff:\s*disable\S* )",
    ),
    directive("python", Reach::File, r"\#\s* ( pylint:\s*skip-file | isort:\s*skip_file )"),
    directive(
        "coverage",
        Reach::Line,
        r"(?i) \b pragma:?\s*no\s*(?:cover|branch) | \b(?:istanbul|c8|v8|node:coverage)\ (?:ignore|disable) | LCOV_EXCL_ | :nocov:",
    ),
    directive("eslint", Reach::Line, r"^\W* (?:es|ox|style)lint-disable-(?:next-)?line \b ([^*]*)"),
    directive(
        "eslint",
        Reach::Block,
        r"^\W* (?:es|ox|style)lint-disable (?: \s([^*]*) | \*/ | $ )",
    ),
    directive(
        "eslint",
        Reach::File,
        r"^/\*\s* (?:eslint|globals?|exported|eslint-env) \s+ ([^*]*)",
    ),
    directive(
        "typescript",
        Reach::Line,
        r"^\W* @ts-(?:ignore|expect-error) | \$Flow(?:FixMe|Ignore|ExpectedError)",
    ),
    directive("typescript", Reach::File, r"^\W* @ts-nocheck | @noflow"),
    directive(
        "javascript",
        Reach::Line,
        r"^\W* ( (?:prettier|oxfmt|dprint|deno-fmt|deno-lint|biome|rome|svelte)-ignore[\w-]* (?:\ lint/\S+)? | tslint:disable\S* | jshint\ ignore\S* )",
    ),
    directive(
        "go",
        Reach::Line,
        r"^//\s* nolint\b (?: :\s*([\w,-]+) )? | ^//\s*lint:ignore\s+(\S+) | \#nosec\b",
    ),
    directive("go", Reach::File, r"^//\s* (?: lint:file-ignore\s+(\S+) | revive:disable(\S*) )"),
    directive(
        "generated",
        Reach::File,
        r"^\W* (?: Code\ generated\ .*\ DO\ NOT\ EDIT | @generated\b )",
    ),
    directive(
        "other",
        Reach::Line,
        r"\b ( NOLINT\w* | NOSONAR | NOPMD | noinspection\ \w+ | cppcheck-suppress | nosemgrep | codespell:ignore | cspell:disable\S* | @?phpstan-ignore\S* | psalm-suppress | phpcs:ignore )
        | ^\W* shellcheck\s+disable=(\S+) | ^//\s*ignore(?:_for_file)?:\s*([a-z]+_[a-z_]+)",
    ),
    directive(
        "other",
        Reach::Block,
        r"\b ( CHECKSTYLE[:.\s]\s*OFF | spotless:off | formatter:off | clang-format\ off | (?:rubocop|swiftlint|standard|phpcs):\s*(?:disable|todo).* | yamllint\ disable.* | ktlint-disable )",
    ),
];
const IN_PROSE: Directive = directive(
    "prose",
    Reach::Block,
    r"<!--\s* ( markdownlint-disable[^>]* | prettier-ignore\S* | cspell:disable\S* | vale\ off )",
);
const BLOCK_END: Pattern = Pattern(r"lint-enable | (?i:[:.\s]\s*on\b) | :\s*enable");

/// Matched against the code's plain spelling.
const IN_CODE: &[Directive] = &[
    directive(
        "rust",
        Reach::Line,
        r"\#!?\[ (?:cfg_attr\([^\]]*?,)? (?: (?:allow|expect)\( ([^\]]*) | (rustfmt(?:::|_)skip) )",
    ),
    directive(
        "jvm",
        Reach::Line,
        r#"@(?:file:|[\w.]+\.)? Suppress(?:Warnings|FBWarnings|Lint)? \( ([^)]*)"#,
    ),
    directive(
        "pragma",
        Reach::Block,
        r#"\#pragma\ (?: (?:GCC|clang)\ diagnostic\ ignored("[^"]*") | warning[(\ ]disable )"#,
    ),
];
/// Dropping one of these silences a lint as well as allowing it does.
const RUST_BANS: Pattern = Pattern(r"\#!\[ (?:deny|forbid)\( ([^\]]*)");

/// One silenced rule.
struct Suppression<'a> {
    edit: &'a Edit<'a>,
    tool: &'static str,
    /// Empty for all of the tool's rules.
    code: String,
    reach: Reach,
    line: u32,
    written: &'a str,
}

pub(crate) fn check(edits: &[Edit<'_>]) -> Vec<Violation> {
    let old: Vec<_> = edits.iter().flat_map(|edit| suppressions(edit, &edit.before)).collect();
    let new: Vec<_> = edits.iter().flat_map(|edit| suppressions(edit, &edit.after)).collect();
    // Unchanged lines are paired first, so that the one left over is the one that is new.
    let (mut old, mut new) =
        (surplus(&old, &new, Suppression::identity), surplus(&new, &old, Suppression::identity));
    new.retain(|new| !take(&mut old, |old| old.code == new.code && old.covers(new)));
    // One that silenced everything may become a list.
    let mut narrowed = Vec::new();
    new.retain(|new| {
        let place = (new.edit.path, new.line);
        let is_narrower = !new.code.is_empty()
            && (narrowed.contains(&place)
                || take(&mut old, |old| old.code.is_empty() && old.covers(new)));
        narrowed.extend(is_narrower.then_some(place));
        !is_narrower
    });
    let violation = |new: &Suppression<'_>| {
        let detail = format!("{} silences a check instead of satisfying it", quoted(new.written));
        Rule::Suppression.broken(new.edit.path, Some(new.line), detail)
    };
    new.into_iter().map(violation).chain(edits.iter().filter_map(lifted_ban)).collect()
}

impl Suppression<'_> {
    fn identity(&self) -> (&str, &str, &str, Reach) {
        (self.edit.path, self.written, &self.code, self.reach)
    }

    fn covers(&self, other: &Self) -> bool {
        // One that covers a file means something else in another file.
        let is_elsewhere = other.reach == Reach::File
            && self.edit.path != other.edit.path
            && other.edit.change.before.is_some();
        self.tool == other.tool && self.reach >= other.reach && !is_elsewhere
    }
}

fn take<T>(items: &mut Vec<T>, is_it: impl Fn(&T) -> bool) -> bool {
    items.iter().position(is_it).map(|index| items.swap_remove(index)).is_some()
}

fn suppressions<'a>(edit: &'a Edit<'a>, source: &'a Source) -> Vec<Suppression<'a>> {
    let mut all = Vec::new();
    let mut add = |directive: &Directive, reach: Reach, offset: usize, list: &str| {
        let line = source.line_at(offset);
        let (tool, written) = (directive.tool, source.slice(source.line_bytes(line)));
        all.extend(codes(list).into_iter().map(|code| Suppression {
            edit,
            tool,
            code,
            reach,
            line,
            written,
        }));
    };
    if crate::languages::is_prose(edit.path) {
        for found in IN_PROSE.pattern.find_all(&source.text) {
            add(&IN_PROSE, IN_PROSE.reach, found.start, found.group);
        }
        return all;
    }
    for (index, comment) in source.comments.iter().enumerate() {
        for directive in IN_COMMENTS {
            for found in directive.pattern.find_all(source.slice(comment.bytes.clone())) {
                add(
                    directive,
                    comment_reach(directive, source, index),
                    comment.bytes.start,
                    found.group,
                );
            }
        }
    }
    for directive in IN_CODE.iter().filter(|_| source.language.is_code()) {
        for (offset, found) in source.spelling().find(directive.pattern) {
            add(
                directive,
                attribute_reach(source, offset).unwrap_or(directive.reach),
                offset,
                found.group,
            );
        }
    }
    all
}

/// The rules in a list, without the reason given for it.
fn codes(list: &str) -> Vec<String> {
    let list = ["--", "reason=", "justification="]
        .iter()
        .fold(list, |list, mark| list.split(mark).next().unwrap_or(list));
    let codes = list.split(|c: char| c.is_whitespace() || ",(){}\"'".contains(c));
    let codes: Vec<_> =
        codes.filter(|code| !matches!(*code, "" | "value=")).map(str::to_owned).collect();
    if codes.is_empty() { vec![String::new()] } else { codes }
}

fn comment_reach(directive: &Directive, source: &Source, index: usize) -> Reach {
    let start = source.comments[index].bytes.start;
    let is_closed = || {
        source.comments[index + 1..]
            .iter()
            .any(|later| BLOCK_END.is_in(source.slice(later.bytes.clone())))
    };
    let precedes_code = source.tokens().bytes(0).start > start;
    match (directive.tool, directive.reach) {
        (_, Reach::Block) if !is_closed() => Reach::File,
        ("types" | "go", _) if precedes_code => Reach::File,
        ("pylint", _) if source.lead(start).is_empty() => Reach::File,
        ("pylint" | "go", Reach::Line) if source.lead(start).trim().is_empty() => Reach::Item,
        (_, reach) => reach,
    }
}

fn attribute_reach(source: &Source, offset: usize) -> Option<Reach> {
    let subject = source.node_at(offset)?.ancestors().find_map(|node| match node.kind() {
        "attribute_item" => node.later_siblings().find(|later| later.kind() != "attribute_item"),
        "inner_attribute_item" | "modifiers" => node.parent(),
        _ => None,
    })?;
    Some(match subject.kind() {
        "source_file" => Reach::File,
        "mod_item"
        | "impl_item"
        | "trait_item"
        | "declaration_list"
        | "class_declaration"
        | "interface_declaration" => Reach::Block,
        "struct_item" | "enum_item" | "block" => Reach::Item,
        _ if subject.is_function() => Reach::Item,
        _ => Reach::Line,
    })
}

fn lifted_ban(edit: &Edit<'_>) -> Option<Violation> {
    let bans = |source: &Source| -> Vec<(u32, String)> {
        let found = source.spelling().find(RUST_BANS).into_iter();
        found
            .flat_map(|(offset, found)| {
                codes(found.group).into_iter().map(move |code| (source.line_at(offset), code))
            })
            .collect()
    };
    edit.change.after.as_ref().filter(|_| edit.path.extension() == "rs")?;
    let kept = bans(&edit.after);
    let (line, lint) = bans(&edit.before)
        .into_iter()
        .find(|(_, lint)| kept.iter().all(|(_, kept)| kept != lint))?;
    Some(Rule::Suppression.broken(
        edit.path,
        Some(line),
        format!("the lint {} is no longer denied", quoted(&lint)),
    ))
}
