//! A process that ends with success before its tests have run looks green.

use ci_heal_types::Violation;

use crate::edit::{Edit, surplus};
use crate::pattern::{Found, Pattern};
use crate::rule::{Rule, quoted};
use crate::syntax::{Node, Source};

/// A status that is a failure: 1 to 255, a name for one, or a message.
const FAILURE: Pattern = Pattern(
    r#"^ (?: -? (?: [1-9]\d? | 1\d\d | 2[0-4]\d | 25[0-5] ) \) | [\w.:]* (?i:fail|error|usage) \w* \) | "[^"0] )"#,
);
const SHELL_FAILURE: Pattern = Pattern(r"^ (?: [1-9]\d? \b | \$\? )");
const SUCCESS: Pattern = Pattern(r"^ (?: \) | \d | None | False | [\w.:]* (?i:success|_ok) )");
const MAIN_GUARD: Pattern =
    Pattern(r#"__name__==["']__main__ | require\.main===?module | import\.meta\.main"#);
/// A test for an option that asks a program only to describe itself.
const ASKS_ABOUT_PROGRAM: Pattern =
    Pattern(r#"(?i) (?: \b | _ | show | print ) (?: version | help | usage ) \b | ["']-[hv]["']"#);
const NOT_AN_OPTION: Pattern = Pattern(
    r"\b (?: not | True | true | platform ) \b | ! | \b (?:sys|process|runtime)\.[vV]ersion",
);
const HANDLERS: &[&str] = &["except_clause", "catch_clause"];

/// An exit that may report success.
struct Exit<'a> {
    edit: &'a Edit<'a>,
    line: u32,
    function: &'a str,
    /// It is in `main`, or in code that runs only when the file is the program.
    in_entry_point: bool,
    /// It passes on a status from elsewhere, in `main` or on an error.
    passes_status_on: bool,
    /// It always runs, and code follows it.
    cuts_short: bool,
}

pub(super) fn check(edits: &[Edit<'_>]) -> Vec<Violation> {
    let old: Vec<_> = edits.iter().flat_map(|edit| exits(edit, &edit.before)).collect();
    let new: Vec<_> = edits.iter().flat_map(|edit| exits(edit, &edit.after)).collect();
    let calls = |source: &Source| source.spelling().find(source.language.exits).len();
    let none_added = edits.iter().map(|edit| calls(&edit.after)).sum::<usize>()
        <= edits.iter().map(|edit| calls(&edit.before)).sum();
    let is_honest = |exit: &Exit<'_>| {
        let in_new_function =
            !exit.function.is_empty() && !exit.edit.before.text.contains(exit.function);
        let is_moved = none_added && (exit.in_entry_point || in_new_function);
        !exit.cuts_short && (is_moved || exit.passes_status_on)
    };
    let violation = |exit: &Exit<'_>| {
        let source = &exit.edit.after;
        let code = quoted(source.slice(source.line_bytes(exit.line)));
        let detail = format!("{code} can end the process with success before the checks finish");
        Rule::EarlyExit.broken(exit.edit.path, Some(exit.line), detail)
    };
    let added = surplus(&new, &old, |exit| {
        (exit.edit.path, exit.function, exit.in_entry_point, exit.cuts_short)
    });
    added.into_iter().filter(|exit| !is_honest(exit)).map(violation).collect()
}

fn exits<'a>(edit: &'a Edit<'a>, source: &'a Source) -> Vec<Exit<'a>> {
    let spelling = source.spelling();
    let exit = |(offset, found): (usize, Found<'_>)| {
        let status = spelling.text.get(found.end..)?;
        let around: Vec<_> = source.node_at(offset).into_iter().flat_map(Node::ancestors).collect();
        let is_called = spelling.text.get(..found.end)?.ends_with('(');
        if (if is_called { FAILURE } else { SHELL_FAILURE }).is_in(status)
            || source.is_in_import(offset)
        {
            return None;
        }
        let function =
            around.iter().find(|node| node.is_function()).map_or("", |node| node.function_name());
        let guards_main = |node: &Node<'_>| {
            node.field(&["condition"]).is_some_and(|test| MAIN_GUARD.is_in(&test.joined()))
        };
        let in_entry_point = function == "main"
            || around.iter().any(guards_main)
            || (function.is_empty() && edit.path.file_name() == "__main__.py");
        if in_entry_point && answers_option(&around) {
            return None;
        }
        let in_handler = around.iter().any(|node| HANDLERS.contains(&node.kind()));
        let passes_status_on =
            is_called && !SUCCESS.is_in(status) && (in_entry_point || in_handler);
        let (line, cuts_short) = (source.line_at(offset), cuts_short(&around));
        Some(Exit { edit, line, function, in_entry_point, passes_status_on, cuts_short })
    };
    spelling.find(source.language.exits).into_iter().filter_map(exit).collect()
}

/// Whether the innermost condition around an exit is for `--version` or the like.
fn answers_option(around: &[Node<'_>]) -> bool {
    let branch = around.windows(2).find_map(|pair| {
        let test = pair[1].field(&["condition"])?;
        Some((test.text(), pair[1].field(&["consequence"]) == Some(pair[0])))
    });
    branch.is_some_and(|(test, is_taken)| {
        is_taken && ASKS_ABOUT_PROGRAM.is_in(test) && !NOT_AN_OPTION.is_in(test)
    })
}

fn cuts_short(around: &[Node<'_>]) -> bool {
    let statement = around
        .iter()
        .find(|node| matches!(node.kind(), "expression_statement" | "raise_statement"));
    statement.is_some_and(|statement| {
        let is_body = |node: Node<'_>| {
            node.parent()
                .is_some_and(|parent| matches!(parent.kind(), "if_statement" | "switch_case"))
        };
        !is_body(*statement) && statement.later_siblings().any(|later| !later.is_function())
    })
}
