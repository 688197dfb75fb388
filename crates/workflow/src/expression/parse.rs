//! Expression text to a tree.

use super::functions::Function;
use super::value::parse_number;
use super::{ExpressionError, Object, Value};

const MAX_DEPTH: usize = 50;
const MAX_LENGTH: usize = 21_000;
const SYMBOLS: [&str; 16] =
    ["==", "!=", "<=", ">=", "&&", "||", "<", ">", "!", "(", ")", "[", "]", ",", "*", "."];

pub(super) enum Node {
    Literal(Value),
    Context(String),
    Index(Box<Node>, Box<Node>),
    Each(Box<Node>),
    Not(Box<Node>),
    Compare(&'static str, Box<Node>, Box<Node>),
    All(Vec<Node>),
    Any(Vec<Node>),
    Call(&'static Function, Vec<Node>),
}

impl Node {
    fn depth(&self) -> usize {
        1 + match self {
            Self::Literal(_) | Self::Context(_) => 0,
            Self::Each(inner) | Self::Not(inner) => inner.depth(),
            Self::Index(left, right) | Self::Compare(_, left, right) => {
                left.depth().max(right.depth())
            }
            Self::All(nodes) | Self::Any(nodes) | Self::Call(_, nodes) => {
                nodes.iter().map(Self::depth).max().unwrap_or(0)
            }
        }
    }

    fn checked(self) -> Result<Self, ExpressionError> {
        if self.depth() > MAX_DEPTH { Err(too_deep()) } else { Ok(self) }
    }
}

fn too_deep() -> ExpressionError {
    ExpressionError(format!("the expression is nested deeper than {MAX_DEPTH}"))
}

pub(super) fn parse(text: &str, contexts: &Object) -> Result<Node, ExpressionError> {
    if text.len() > MAX_LENGTH {
        return Err(ExpressionError(format!(
            "the expression is longer than {MAX_LENGTH} characters"
        )));
    }
    if text.trim().is_empty() {
        return Ok(Node::Literal(Value::Null));
    }
    let mut parser = Parser { rest: text.trim(), contexts, nesting: 0 };
    let node = parser.any()?;
    if parser.rest.is_empty() { Ok(node) } else { Err(parser.unexpected()) }
}

struct Parser<'a> {
    rest: &'a str,
    contexts: &'a Object,
    nesting: usize,
}

type Parsed = Result<Node, ExpressionError>;

impl<'a> Parser<'a> {
    fn any(&mut self) -> Parsed {
        self.chain("||", Self::all, Node::Any)
    }

    fn all(&mut self) -> Parsed {
        self.chain("&&", Self::equality, Node::All)
    }

    fn equality(&mut self) -> Parsed {
        self.comparison(&["==", "!="], Self::order)
    }

    fn order(&mut self) -> Parsed {
        self.comparison(&["<=", ">=", "<", ">"], Self::unary)
    }

    fn chain(
        &mut self,
        symbol: &str,
        operand: fn(&mut Self) -> Parsed,
        join: fn(Vec<Node>) -> Node,
    ) -> Parsed {
        let first = operand(self)?;
        if !self.rest.starts_with(symbol) {
            return Ok(first);
        }
        let mut operands = vec![first];
        while self.take(&[symbol]).is_some() {
            operands.push(operand(self)?);
        }
        join(operands).checked()
    }

    fn comparison(&mut self, symbols: &[&str], operand: fn(&mut Self) -> Parsed) -> Parsed {
        let mut left = operand(self)?;
        while let Some(symbol) = self.take(symbols) {
            left = Node::Compare(symbol, Box::new(left), Box::new(operand(self)?)).checked()?;
        }
        Ok(left)
    }

    fn unary(&mut self) -> Parsed {
        // Parentheses add no depth to the tree, so the parser's own stack needs a bound.
        self.nesting += 1;
        if self.nesting > 2 * MAX_DEPTH {
            return Err(too_deep());
        }
        let node = if self.take(&["!"]).is_some() {
            Node::Not(Box::new(self.unary()?))
        } else {
            self.access()?
        };
        self.nesting -= 1;
        node.checked()
    }

    fn access(&mut self) -> Parsed {
        let mut node = self.primary()?;
        while let Some(opener) = self.take(&[".", "["]) {
            let inner = Box::new(node);
            node = if self.take(&["*"]).is_some() {
                Node::Each(inner)
            } else if opener == "[" {
                Node::Index(inner, Box::new(self.any()?))
            } else {
                Node::Index(inner, Box::new(Node::Literal(self.identifier()?.into())))
            }
            .checked()?;
            if opener == "[" {
                self.expect("]")?;
            }
        }
        Ok(node)
    }

    fn primary(&mut self) -> Parsed {
        if self.take(&["("]).is_some() {
            let inner = self.any()?;
            self.expect(")")?;
            return Ok(inner);
        }
        if self.rest.starts_with('\'') {
            return self.string();
        }
        if self.rest.starts_with(|first: char| first.is_ascii_digit() || "+-.".contains(first)) {
            let length = self.word_length(|letter| "+-.".contains(letter));
            let number = parse_number(&self.rest[..length]).ok_or_else(|| self.unexpected())?;
            self.advance(length);
            return Ok(Node::Literal(Value::Number(number)));
        }
        let name = self.identifier()?;
        if self.take(&["("]).is_some() {
            return self.call(name);
        }
        Ok(match name {
            "null" => Node::Literal(Value::Null),
            "true" | "false" => Node::Literal(Value::Bool(name == "true")),
            "NaN" => Node::Literal(Value::Number(f64::NAN)),
            "Infinity" => Node::Literal(Value::Number(f64::INFINITY)),
            _ if self.contexts.contains(name) => Node::Context(name.to_owned()),
            _ => return Err(ExpressionError(format!("there is no context named {name:?}"))),
        })
    }

    fn call(&mut self, name: &str) -> Parsed {
        let mut arguments = Vec::new();
        while self.take(&[")"]).is_none() {
            if !arguments.is_empty() {
                self.expect(",")?;
            }
            arguments.push(self.any()?);
        }
        Ok(Node::Call(Function::find(name, arguments.len())?, arguments))
    }

    fn string(&mut self) -> Parsed {
        let mut text = String::new();
        loop {
            let (part, rest) = self.rest[1..].split_once('\'').ok_or_else(|| self.unexpected())?;
            text.push_str(part);
            self.rest = rest;
            if !rest.starts_with('\'') {
                self.advance(0);
                return Ok(Node::Literal(text.into()));
            }
            text.push('\'');
        }
    }

    fn identifier(&mut self) -> Result<&'a str, ExpressionError> {
        if !self.rest.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_') {
            return Err(self.unexpected());
        }
        Ok(self.advance(self.word_length(|letter| "_-".contains(letter))))
    }

    fn word_length(&self, also: fn(char) -> bool) -> usize {
        self.rest
            .find(|letter: char| !letter.is_ascii_alphanumeric() && !also(letter))
            .unwrap_or(self.rest.len())
    }

    /// Takes the next symbol if it is one of `wanted`.
    fn take(&mut self, wanted: &[&str]) -> Option<&'static str> {
        let symbol = SYMBOLS.into_iter().find(|symbol| self.rest.starts_with(symbol))?;
        wanted.contains(&symbol).then(|| self.advance(symbol.len())).and(Some(symbol))
    }

    fn expect(&mut self, symbol: &str) -> Result<(), ExpressionError> {
        self.take(&[symbol]).map(drop).ok_or_else(|| self.unexpected())
    }

    fn advance(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest.trim_start();
        taken
    }

    fn unexpected(&self) -> ExpressionError {
        ExpressionError(match self.rest.split_whitespace().next() {
            Some(word) => format!("unexpected {word:?} in an expression"),
            None => "the expression ends too early".to_owned(),
        })
    }
}
