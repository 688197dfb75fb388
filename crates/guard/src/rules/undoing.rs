//! Notices a patch that gets to green by taking back what a pull request set out to do.
//!
//! Code is compared as runs of three tokens, so layout, comments and tests do not count. It is
//! compared a second time with its operands in a fixed order, which sees through a trivial rewrite.

use ci_heal_types::{Blob, FileChange, Patch, RepoPath, Violation};

use crate::edit::{first_changed_line, surplus, text_of};
use crate::rule::Rule;
use crate::syntax::{Node, Source};
use crate::{Context, Protection, languages};

/// Below this many runs a change is one small edit, and only its exact reversal undoes it.
const SMALL: usize = 16;
const SUBSTANCE_PERCENT: usize = 70;
const MAX_FILES: usize = 300;
const OPERATIONS: &[&str] =
    &["binary_expression", "binary_operator", "boolean_operator", "comparison_operator"];
const COMMUTATIVE: &[&str] =
    &["+", "*", "==", "===", "!=", "!==", "&", "|", "^", "&&", "||", "and", "or"];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Order {
    AsWritten,
    Fixed,
}

/// Of the runs that the author wrote or deleted, how many the patch reverses.
#[derive(Default)]
struct Share {
    reversed: usize,
    all: usize,
}

impl Share {
    fn is_most(&self) -> bool {
        self.reversed * 100 >= self.all * SUBSTANCE_PERCENT
    }
}

/// `invented` counts the patch's runs that neither the old code nor the author's had.
fn is_undone(written: &Share, deleted: &Share, invented: usize) -> bool {
    let both =
        Share { reversed: written.reversed + deleted.reversed, all: written.all + deleted.all };
    if both.all < SMALL {
        both.reversed == both.all
    } else {
        // Rewriting the author's code drops most of it too, but does not bring the old code back.
        both.is_most() && (deleted.is_most() || invented * 5 <= both.reversed)
    }
}

pub(super) fn check(patch: &Patch, context: &Context<'_>) -> Option<Violation> {
    [Order::AsWritten, Order::Fixed].into_iter().find_map(|order| check_in(order, patch, context))
}

fn check_in(order: Order, patch: &Patch, context: &Context<'_>) -> Option<Violation> {
    let runs = |path, blob| runs(path, blob, order);
    let is_source = |path: &RepoPath| {
        matches!(context.rules.protection(path), None | Some(Protection::Policy))
            && !languages::is_prose(path)
    };
    let (touched, untouched): (Vec<_>, Vec<_>) = context
        .authors_change?
        .changes()
        .filter(|(path, _)| is_source(path))
        .partition(|(path, _)| patch.get(path).is_some());
    touched.first()?;

    let (mut written, mut deleted, mut culprit) = (Share::default(), Share::default(), None);
    let mut invented = 0;
    for (path, authors) in touched.into_iter().chain(untouched.into_iter().take(MAX_FILES)) {
        let (base, head) =
            (runs(path, authors.before.as_ref()), runs(path, authors.after.as_ref()));
        let fix = patch.get(path);
        let patched = match fix {
            _ if authors.before.is_none() && is_abandoned(path, fix, patch) => Vec::new(),
            Some(fix) if authors.before.is_some() => runs(path, fix.after.as_ref()),
            _ => head.clone(),
        };
        let (added, removed) = (surplus(&head, &base, |run| run), surplus(&base, &head, |run| run));
        let (dropped, restored) =
            (surplus(&head, &patched, |run| run), surplus(&patched, &head, |run| run));
        invented += surplus(&restored, &removed, |run| run).len();
        let before = written.reversed + deleted.reversed;
        for (share, authors, reversals) in
            [(&mut written, added, dropped), (&mut deleted, removed, restored)]
        {
            share.all += authors.len();
            share.reversed += authors.len() - surplus(&authors, &reversals, |run| run).len();
        }
        if written.reversed + deleted.reversed > before {
            culprit = culprit.or(fix.map(|fix| (path, fix)));
        }
    }
    let (path, fix) = culprit.filter(|_| is_undone(&written, &deleted, invented))?;
    let detail = "this undoes the pull request's own change; its author must decide";
    Some(Rule::UndoesChange.broken(path, first_changed_line(fix), detail))
}

/// Whether the patch deletes a file that the author added, or drops the mention that put it to use.
fn is_abandoned(path: &RepoPath, fix: Option<&FileChange>, patch: &Patch) -> bool {
    let stem = path.file_name().split('.').next().unwrap_or_default();
    let mentions = |blob: Option<&Blob>| {
        text_of(blob).split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| word == stem)
    };
    match fix {
        Some(fix) => fix.after.is_none(),
        None => patch.changes().any(|(_, change)| {
            mentions(change.before.as_ref()) && !mentions(change.after.as_ref())
        }),
    }
}

fn runs(path: &RepoPath, blob: Option<&Blob>, order: Order) -> Vec<String> {
    let text = text_of(blob);
    let source = Source::parse(languages::of(path, &text), text);
    let tokens = source.tokens();
    let counts = |index: &usize| {
        tokens.text(*index) != ","
            && !source.is_docstring(*index)
            && !is_idle_bracket(&source, *index)
    };
    let word = |index| tokens.value(index).unwrap_or_else(|| tokens.text(index).to_owned());
    let edge = || std::iter::repeat_n(String::new(), if blob.is_some() { 2 } else { 0 });
    let mut words = vec![Vec::new(); tokens.indices().len()];
    for index in source.tokens_outside_tests().filter(counts) {
        words[index].push(word(index));
    }
    if order == Order::Fixed {
        put_in_order(&source, &mut words);
    }
    let words: Vec<_> = edge().chain(words.into_iter().flatten()).chain(edge()).collect();
    words.windows(3).map(|run| run.join(" ")).collect()
}

/// Rewrites the words of each token with operators first, so that no parenthesis is needed, and
/// with the operands sorted where they may change places.
fn put_in_order(source: &Source, words: &mut [Vec<String>]) {
    let nodes: Vec<_> = source.nodes().collect();
    for node in nodes.into_iter().rev() {
        let mut take = |indices: std::ops::Range<usize>| -> Vec<String> {
            words.get_mut(indices).into_iter().flatten().flat_map(std::mem::take).collect()
        };
        let children: Vec<_> = node.children().map(Node::tokens).collect();
        let ordered = match children.as_slice() {
            [inner] if node.kind() == "parenthesized_expression" => {
                let inner = take(inner.clone());
                take(node.tokens());
                inner
            }
            [left, right] if OPERATIONS.contains(&node.kind()) => {
                let mut operator = take(left.end..right.start);
                let mut operands = [take(left.clone()), take(right.clone())];
                if COMMUTATIVE.contains(&node.operator()) {
                    operands.sort();
                } else if matches!(node.operator(), ">" | ">=") {
                    operands.reverse();
                    operator = operator.iter().map(|mark| mark.replace('>', "<")).collect();
                }
                [operator, operands.concat()].concat()
            }
            _ => continue,
        };
        if let Some(first) = words.get_mut(node.tokens().start) {
            first.extend(ordered);
        }
    }
}

/// A parenthesis around a whole value.
fn is_idle_bracket(source: &Source, index: usize) -> bool {
    let group = source.node_at(source.tokens().bytes(index).start).and_then(Node::parent);
    let user =
        group.filter(|group| group.kind() == "parenthesized_expression").and_then(Node::parent);
    matches!(source.tokens().text(index), "(" | ")")
        && user.is_some_and(|user| {
            matches!(
                user.kind(),
                "return_statement" | "assignment" | "variable_declarator" | "block"
            )
        })
}
