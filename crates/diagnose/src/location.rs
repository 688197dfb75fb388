//! Finds `path:line` in its many spellings, and makes paths relative to the workspace.

use ci_heal_types::Location;

const LIBRARY_FOLDERS: &[&str] = &[
    "node_modules/",
    "site-packages/",
    "dist-packages/",
    ".cargo/",
    "vendor/",
    ".venv/",
    "pkg/mod/",
];
/// Workspaces that are not named after their repository.
const FIXED_WORKSPACES: &[&str] = &["/github/workspace/"];

/// A line that opens with `path:line[:column]` or `path(line,column)`, as compilers print it.
#[derive(Clone, Copy)]
pub(crate) struct Placed<'a> {
    pub(crate) path: &'a str,
    pub(crate) line: u32,
    pub(crate) message: &'a str,
}

impl<'a> Placed<'a> {
    pub(crate) fn parse(text: &'a str) -> Option<Self> {
        // The search starts after a drive letter's colon.
        let end = 2 + text.as_bytes().get(2..)?.iter().position(|byte| b":( ".contains(byte))?;
        let (path, rest) = (&text[..end], &text[end + 1..]);
        let rest = rest.strip_prefix('[').unwrap_or(rest);
        let digits = rest.bytes().take_while(u8::is_ascii_digit).count();
        let line = rest[..digits].parse().ok()?;
        let message = rest.trim_start_matches(|c: char| c.is_ascii_digit() || ":,)]".contains(c));
        let is_place = match text.as_bytes()[end] {
            b':' => true,
            // Unlike a call's arguments, a position in brackets is followed by a colon.
            b'(' => {
                rest.trim_start_matches(|c: char| c.is_ascii_digit() || c == ',').starts_with("):")
            }
            _ => false,
        };
        (is_place && is_file(path)).then(|| Self { path, line, message: message.trim_start() })
    }

    pub(crate) fn has_extension(&self, extensions: &[&str]) -> bool {
        has_extension(self.path, extensions)
    }

    pub(crate) fn key(&self) -> String {
        format!("{} {}", relative(self.path), self.message)
    }
}

pub(crate) fn has_extension(path: &str, extensions: &[&str]) -> bool {
    path.rsplit_once('.').is_some_and(|(_, extension)| extensions.contains(&extension))
}

/// Whether a word has a file's extension, and is not a host or a version.
pub(crate) fn is_file(path: &str) -> bool {
    path.rsplit_once('.').is_some_and(|(stem, extension)| {
        !stem.is_empty()
            && (1..=10).contains(&extension.len())
            && extension.starts_with(|c: char| c.is_ascii_alphabetic())
            && extension.bytes().all(|byte| byte.is_ascii_alphanumeric())
            && !["com", "org", "net", "io", "dev", "local", "invalid"].contains(&extension)
    })
}

/// The first place that a line names.
pub(crate) fn find(text: &str) -> Option<Location> {
    let place = |path: &str, line| Location { path: path.to_owned(), line: Some(line) };
    let number = |rest: &str| rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok();
    if let Some((before, rest)) = text.split_once(" line ")
        && let Some(line) = number(rest)
    {
        let quoted = before.strip_suffix("\",").and_then(|before| before.rsplit('"').next());
        let path = quoted.or(before.rsplit(' ').next()).unwrap_or_default();
        if is_file(path) {
            return Some(place(path, line));
        }
    }
    text.split([' ', '\t', '\'', '"', '`']).filter(|word| word.contains('.')).find_map(|word| {
        let inside = word.split_once('(').map(|(_, inside)| inside);
        [Some(word), inside].into_iter().flatten().find_map(|word| {
            let word = word.trim_start_matches(['(', '[', '<']);
            let placed = Placed::parse(word.strip_prefix("file://").unwrap_or(word))?;
            Some(place(placed.path, placed.line))
        })
    })
}

/// A path with forward slashes, and without the workspace if it lies in one.
pub(crate) fn relative(path: &str) -> String {
    let path = path.strip_prefix("file://").unwrap_or(path).replace('\\', "/").replace("//", "/");
    let inside = in_workspace(&path).unwrap_or(&path);
    inside.trim_start_matches("./").to_owned()
}

/// A workspace is `…/work/NAME/NAME` or one of its spellings, or Travis's `…/build/OWNER/NAME`.
fn in_workspace(path: &str) -> Option<&str> {
    let after_twin_folders = |(index, parent): (usize, &str)| {
        let mut parts = path[index + parent.len()..].strip_prefix('/')?.splitn(3, '/');
        (parts.next()? == parts.next()?).then(|| parts.next().unwrap_or("."))
    };
    ["/work", ":/a", "/_work", "/__w", "/d/a"]
        .iter()
        .find_map(|parent| path.match_indices(parent).find_map(after_twin_folders))
        .or_else(|| FIXED_WORKSPACES.iter().find_map(|workspace| path.strip_prefix(workspace)))
        .or_else(|| path.split_once("/travis/build/")?.1.splitn(3, '/').nth(2))
}

pub(crate) fn is_absolute(path: &str) -> bool {
    path.starts_with(['/', '~']) || path.get(1..3) == Some(":/")
}

/// Whether a relative or absolute path is outside the project's own source.
pub(crate) fn is_library(path: &str) -> bool {
    is_absolute(path) || LIBRARY_FOLDERS.iter().any(|folder| path.contains(folder))
}
