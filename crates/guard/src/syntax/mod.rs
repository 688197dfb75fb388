//! A file as tokens and, where there is a grammar, as a syntax tree.

mod lexer;
mod spelling;
mod token;
mod tree;

use std::cell::OnceCell;
use std::ops::Range;

use crate::languages::{InlineTest, Language};

pub(crate) use spelling::Spelling;
pub(crate) use token::{Kind, Token, Tokens};
pub(crate) use tree::Node;

/// Larger files are not parsed.
pub(crate) const MAX_BYTES: usize = 2 << 20;

/// One version of one file.
pub(crate) struct Source {
    pub(crate) language: &'static Language,
    pub(crate) text: String,
    /// It was too large or too slow to parse, so that nothing is known of it.
    pub(crate) is_beyond_bounds: bool,
    pub(crate) comments: Vec<Token>,
    code: Vec<Token>,
    nodes: Vec<tree::Entry>,
    line_starts: Vec<usize>,
    spelling: OnceCell<Spelling>,
    inline_tests: OnceCell<Vec<InlineTest>>,
}

impl Source {
    /// Parses `text`, or only splits it into tokens if its language has no grammar.
    pub(crate) fn parse(language: &'static Language, text: String) -> Self {
        let Some(grammar) = language.grammar.filter(|_| text.len() <= MAX_BYTES) else {
            return Self::lex(language, text);
        };
        let Some(nodes) = tree::parse(grammar(), &text) else {
            return Self { is_beyond_bounds: true, ..Self::new(language, text, Vec::new()) };
        };
        let tokens = tree::tokens(&nodes, &text);
        Self { nodes, ..Self::new(language, text, tokens) }
    }

    /// Splits `text` into tokens, which is much quicker than parsing and works on fragments.
    pub(crate) fn lex(language: &'static Language, text: String) -> Self {
        let is_beyond_bounds = text.len() > MAX_BYTES;
        let tokens = if is_beyond_bounds { Vec::new() } else { lexer::tokens(language, &text) };
        Self { is_beyond_bounds, ..Self::new(language, text, tokens) }
    }

    fn new(language: &'static Language, text: String, tokens: Vec<Token>) -> Self {
        let (comments, mut code): (_, Vec<_>) =
            tokens.into_iter().partition(|token| token.kind == Kind::Comment);
        token::pair_brackets(&mut code, &text);
        let breaks = text.match_indices('\n').map(|(offset, _)| offset + 1);
        let line_starts = std::iter::once(0).chain(breaks).collect();
        let (nodes, spelling) = (Vec::new(), OnceCell::new());
        Self {
            language,
            text,
            is_beyond_bounds: false,
            comments,
            code,
            nodes,
            line_starts,
            spelling,
            inline_tests: OnceCell::new(),
        }
    }

    /// Every token but the comments.
    pub(crate) fn tokens(&self) -> Tokens<'_> {
        Tokens { source: self, all: &self.code }
    }

    /// Every node, parents first.
    pub(crate) fn nodes(&self) -> impl Iterator<Item = Node<'_>> {
        (0..self.nodes.len()).map(|index| Node::new(self, index))
    }

    pub(crate) fn nodes_of<'a>(&'a self, kinds: &'a [&str]) -> impl Iterator<Item = Node<'a>> {
        self.nodes().filter(|node| kinds.contains(&node.kind()))
    }

    /// The innermost node at a byte.
    pub(crate) fn node_at(&self, offset: usize) -> Option<Node<'_>> {
        let index = self.nodes.partition_point(|entry| entry.bytes.start <= offset);
        let last = Node::new(self, index.checked_sub(1)?);
        std::iter::once(last).chain(last.ancestors()).find(|node| node.bytes().contains(&offset))
    }

    pub(crate) fn syntax_errors(&self) -> Vec<Node<'_>> {
        self.nodes().filter(|node| node.is_error()).collect()
    }

    pub(crate) fn spelling(&self) -> &Spelling {
        self.spelling.get_or_init(|| Spelling::of(self))
    }

    pub(crate) fn inline_tests(&self) -> &[InlineTest] {
        self.inline_tests.get_or_init(|| (self.language.inline_tests)(self))
    }

    pub(crate) fn tokens_outside_tests(&self) -> impl Iterator<Item = usize> {
        let mut in_test = vec![false; self.code.len()];
        for test in self.inline_tests() {
            in_test[self.tokens().within(test.bytes.clone())].fill(true);
        }
        self.tokens().indices().filter(move |&index| !in_test[index])
    }

    /// The kinds, names and conditions of all that encloses the code at a byte.
    pub(crate) fn surroundings(&self, offset: usize) -> String {
        let around = self.node_at(offset).into_iter().flat_map(Node::ancestors);
        let head = |node: Node<'_>| {
            let condition =
                node.field(&["condition", "macro"]).map(Node::joined).unwrap_or_default();
            format!("{} {} {condition}/", node.kind(), node.name())
        };
        around
            .filter(|node| node.bytes().start < offset && node.parent().is_some())
            .map(head)
            .collect()
    }

    /// Whether a token is a string that stands alone as a statement.
    pub(crate) fn is_docstring(&self, index: usize) -> bool {
        let statement = || self.node_at(self.tokens().bytes(index).start)?.parent()?.parent();
        self.tokens().is(index, Kind::Text)
            && statement().is_some_and(|node| {
                node.kind() == "expression_statement" && node.tokens().len() == 1
            })
    }

    pub(crate) fn is_in_import(&self, offset: usize) -> bool {
        let mut around = self.node_at(offset).into_iter().flat_map(Node::ancestors);
        around.any(|node| self.language.import_statements.contains(&node.kind()))
    }

    pub(crate) fn slice(&self, bytes: Range<usize>) -> &str {
        self.text.get(bytes).unwrap_or_default()
    }

    /// The line of a byte, from 1.
    pub(crate) fn line_at(&self, offset: usize) -> u32 {
        u32::try_from(self.line_starts.partition_point(|&start| start <= offset))
            .unwrap_or(u32::MAX)
    }

    /// The bytes of a line, with its line feed.
    pub(crate) fn line_bytes(&self, line: u32) -> Range<usize> {
        let start_of =
            |index: usize| self.line_starts.get(index).copied().unwrap_or(self.text.len());
        start_of((line as usize).saturating_sub(1))..start_of(line as usize)
    }

    /// What stands before a byte on its line.
    pub(crate) fn lead(&self, offset: usize) -> &str {
        self.slice(self.line_bytes(self.line_at(offset)).start..offset)
    }
}
