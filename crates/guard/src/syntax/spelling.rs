//! Code respelt in one plain way, so that a pattern need not know every disguise.
//!
//! Comments and space go, aliases become what they stand for, joined strings become one, and
//! `getattr(os, "_exit")`, `process["exit"]` and `require("assert")` become paths.

use std::collections::HashMap;
use std::ops::Range;

use super::{Kind, Source};
use crate::pattern::{Found, Pattern};

const BINDINGS: &[&str] = &[
    "assignment",
    "assignment_expression",
    "variable_declarator",
    "let_declaration",
    "const_item",
    "static_item",
    "short_var_declaration",
    "var_spec",
    "const_spec",
];
const IMPORTERS: &[&str] = &["require", "import", "__import__", "importlib.import_module"];
const EVALUATORS: &[&str] = &["eval", "exec", "Function"];
const GLOBAL_OBJECTS: &[&str] = &["globalThis.process", "global.process"];
const JOIN: Pattern =
    Pattern(r"^(?: s\.join\([\[(] s(?:,s)* [\])]\) | \[ s(?:,s)* \]\.join\(s\) )$");
/// Bounds what a chain of aliases can grow to.
const LONGEST_ALIAS: usize = 200;

/// A path, a string's value or any other token.
#[derive(Clone)]
struct Piece {
    kind: Kind,
    text: String,
    /// Where it starts in the file.
    origin: usize,
}

pub(crate) struct Spelling {
    pub(crate) text: String,
    /// For each piece: its start in `text`, its start in the file, and whether it is a string.
    places: Vec<(usize, usize, bool)>,
    aliases: HashMap<String, Piece>,
}

impl Spelling {
    pub(super) fn of(source: &Source) -> Self {
        let mut spelling =
            Self { text: String::new(), places: Vec::new(), aliases: HashMap::new() };
        for (name, text) in (source.language.imports)(source) {
            spelling.aliases.insert(name, Piece { kind: Kind::Word, text, origin: 0 });
        }
        spelling.learn_variables(source);
        let pieces = spelling.pieces(source, source.tokens().indices());
        for (index, piece) in pieces.iter().enumerate() {
            let is_evaluated = index >= 2 && EVALUATORS.contains(&pieces[index - 2].text.as_str());
            spelling.write(piece, is_evaluated);
        }
        spelling
    }

    fn learn_variables(&mut self, source: &Source) {
        let bindings: Vec<_> = source
            .nodes_of(BINDINGS)
            .filter_map(|node| {
                Some((node.field(&["name", "left", "pattern"])?, node.field(&["value", "right"])?))
            })
            .filter(|(name, _)| name.tokens().len() == 1)
            .collect();
        let mut counts = HashMap::<&str, usize>::new();
        for (name, _) in &bindings {
            *counts.entry(name.text()).or_default() += 1;
        }
        for (name, value) in
            bindings.iter().filter(|(_, value)| value.tokens().len() < LONGEST_ALIAS)
        {
            if let [piece] = self.pieces(source, value.tokens()).as_slice()
                && piece.text.len() <= LONGEST_ALIAS
                && counts.get(name.text()) == Some(&1)
                && !matches!(piece.text.as_str(), "None" | "null" | "nil" | "undefined")
            {
                self.aliases.insert(name.text().to_owned(), piece.clone());
            }
        }
    }

    fn pieces(&self, source: &Source, indices: Range<usize>) -> Vec<Piece> {
        let (tokens, mut pieces) = (source.tokens(), Vec::new());
        let mut cast = 0..0;
        for index in indices {
            // `(a as B)` is spelt `a`. A cast to `any` stays, to be found for what it is.
            if let Some(closer) = tokens.closer(index)
                && [index, index + 2, closer + 1].map(|at| tokens.text(at)) == ["(", "as", "."]
                && tokens.text(index + 3) != "any"
                && !tokens.is(index.wrapping_sub(1), Kind::Word)
            {
                cast = index..closer + 1;
            }
            if tokens.continues_string(index) || (cast.contains(&index) && index != cast.start + 1)
            {
                continue;
            }
            let (written, origin) = (tokens.text(index), tokens.bytes(index).start);
            let is_variable = !matches!(tokens.previous(index), "." | "::" | "?." | "as")
                && tokens.text(index + 1) != "=";
            let alias = self.aliases.get(written).filter(|_| is_variable);
            let text = tokens.value(index).unwrap_or_else(|| written.replace("?.", "."));
            pieces.push(match alias {
                Some(alias) => Piece { origin, ..alias.clone() },
                None => Piece { kind: tokens.all[index].kind, text, origin },
            });

            while let Some((count, kind, text)) =
                fold(&pieces, source).or_else(|| fold_join(&pieces))
            {
                let origin = pieces[pieces.len() - count].origin;
                pieces.truncate(pieces.len() - count);
                pieces.push(Piece { kind, text, origin });
            }
        }
        pieces
    }

    fn write(&mut self, piece: &Piece, is_evaluated: bool) {
        let is_string = piece.kind == Kind::Text && !is_evaluated;
        let is_word = |c: char| c.is_alphanumeric() || c == '_';
        if !is_string && self.text.ends_with(is_word) && piece.text.starts_with(is_word) {
            self.text.push(' ');
        }
        self.places.push((self.text.len(), piece.origin, is_string));
        if is_string {
            self.text.extend(["\"", &piece.text.replace('"', "'"), "\""]);
        } else {
            self.text.push_str(&piece.text.replace('\'', "\""));
        }
    }

    /// The matches that start in code or with a string's quote, each with its place in the file.
    pub(crate) fn find(&self, pattern: Pattern) -> Vec<(usize, Found<'_>)> {
        let place = |at: usize| {
            let index = self.places.partition_point(|(start, ..)| *start <= at);
            self.places.get(index.checked_sub(1)?)
        };
        let located = pattern.find_all(&self.text).into_iter().filter_map(|found| {
            // A pattern may begin with a mark of the previous line, to tell a name from a member.
            let matched = self.text.as_bytes().get(found.start..found.end)?;
            let word = matched.iter().position(u8::is_ascii_alphanumeric).unwrap_or_default();
            let (start, origin, is_string) = *place(found.start + word)?;
            (!is_string || start >= found.start).then_some((origin, found))
        });
        located.collect()
    }

    /// The strings and numbers among some tokens, with constants looked up and strings joined,
    /// and the words that are left.
    pub(crate) fn values_and_words(
        &self,
        source: &Source,
        indices: Range<usize>,
    ) -> (Vec<String>, Vec<String>) {
        let (mut values, mut words) = (Vec::new(), Vec::new());
        for piece in self.pieces(source, indices) {
            match piece.kind {
                Kind::Text | Kind::Number => values.push(piece.text),
                Kind::Word => words.push(piece.text),
                Kind::Mark | Kind::Comment => {}
            }
        }
        (values, words)
    }
}

/// How many of the last pieces make one, and what that one is.
fn fold(pieces: &[Piece], source: &Source) -> Option<(usize, Kind, String)> {
    use Kind::{Mark, Number, Text, Word};
    let mut last = [(Kind::Comment, ""); 7];
    for (slot, piece) in last.iter_mut().rev().zip(pieces.iter().rev()) {
        *slot = (piece.kind, &piece.text);
    }
    // A longer piece is left alone, or a long chain would be copied once for each link.
    if last.iter().rev().take(3).any(|(_, text)| text.len() > LONGEST_ALIAS) {
        return None;
    }
    match last {
        [.., (Word, path)] if GLOBAL_OBJECTS.contains(&path) => {
            Some((1, Word, "process".to_owned()))
        }
        [.., (Word, left), (Mark, mark @ ("." | "::")), (Word, right)] => {
            Some((3, Word, [left, mark, right].concat()))
        }
        [.., (Text, left), (Mark, "+"), (Text, right)] => Some((3, Text, [left, right].concat())),

        [.., (Number, left), (Mark, mark @ ("+" | "-")), (Number, right)] => {
            let (left, right) = (left.parse::<u64>().ok()?, right.parse::<u64>().ok()?);
            let result = if mark == "+" { left.checked_add(right)? } else { left.abs_diff(right) };
            Some((3, Number, result.to_string()))
        }
        [
            ..,
            (Word, "getattr"),
            (Mark, "("),
            (Word, object),
            (Mark, ","),
            (Text, name),
            (Mark, ")"),
        ] => Some((6, Word, format!("{object}.{name}"))),
        [
            (Word, "concat"),
            (Mark, "!"),
            (Mark, "("),
            (Text, left),
            (Mark, ","),
            (Text, right),
            (Mark, ")"),
        ] => Some((7, Text, [left, right].concat())),
        [.., (Word, importer), (Mark, "("), (Text, module), (Mark, ")")]
            if IMPORTERS.contains(&importer) =>
        {
            Some((4, Word, crate::languages::module_name(module)))
        }
        [.., (Word, object), (Mark, "["), (Text, name), (Mark, "]")]
            if source.language.indexes_properties =>
        {
            Some((
                4,
                Word,
                format!("{object}.{}", name.replace(|c: char| !c.is_alphanumeric(), "_")),
            ))
        }
        _ => None,
    }
}

/// `"".join(["a", "b"])` and `["a", "b"].join("")` as one string.
fn fold_join(pieces: &[Piece]) -> Option<(usize, Kind, String)> {
    const LONGEST: usize = 24;
    pieces.last().filter(|last| last.text == ")")?;
    let (mut shape, mut strings) = (String::new(), Vec::new());
    for (count, piece) in pieces.iter().rev().take(LONGEST).enumerate() {
        match piece.kind {
            Kind::Text => strings.insert(0, piece.text.as_str()),
            Kind::Mark | Kind::Word if piece.text.len() <= "join".len() => {}
            _ => return None,
        }
        shape.insert_str(0, if piece.kind == Kind::Text { "s" } else { &piece.text });
        if strings.contains(&"") && JOIN.is_in(&shape) {
            return Some((count + 1, Kind::Text, strings.concat()));
        }
    }
    None
}
