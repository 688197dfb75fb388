//! What a step's script says about the work that it does.

use ci_heal_types::Category;

/// Words of a command that say what it checks, the most specific first.
const PURPOSES: &[(Category, &str)] = &[
    (
        Category::Format,
        "fmt gofmt gofumpt goimports rustfmt prettier black isort yapf spotless spotlesscheck \
         scalafmt scalafmtcheck swiftformat stylua shfmt dprint taplo fixer",
    ),
    (Category::Type, "tsc mypy pyright typecheck types typing flow phpstan psalm srb dialyzer"),
    (
        Category::Lint,
        "lint linter linting eslint clippy vet ruff flake8 pylint rubocop shellcheck markdownlint \
         codespell typos spellcheck spelling cspell golangci commitlint stylelint yamllint \
         actionlint hadolint swiftlint ktlint oxlint hlint luacheck credo phpcs checkstyle detekt \
         staticcheck cppcheck tidy analyze vale lychee linkcheck reviewdog checker knip",
    ),
    (Category::Format, "format formatting"),
    (Category::Dependency, "audit govulncheck snyk trivy osv dependabot"),
    (
        Category::Test,
        "test tests testing unittest pytest jest vitest mocha karma rspec ctest e2e tox nox phpunit \
         playwright cypress bats busted prove coverage",
    ),
    (Category::Compile, "build compile make cmake ninja msbuild xcodebuild webpack assemble"),
    (Category::Config, "publish deploy release login"),
];
/// Words that suggest no more than that the command checks something.
const CHECKING: &str = "check checks validate verify links";
const INSTALLING: &str = "install ci sync restore";
const KEYWORDS: &str = "if then else elif while until do ! { sudo time";
/// These neither build nor fetch, and their arguments and output are data.
const UTILITIES: &str = "echo printf exit true false test [ [[ grep egrep rg diff cmp cat ls find \
                         cd set export mkdir cp mv rm touch chmod sed awk jq sort head tail wc tee \
                         sleep for fi done }";
/// The utilities that print what files hold.
const READERS: &str = "git grep egrep rg diff cat sed awk jq sort head tail";
const GIT_INSPECTIONS: &str = "diff status grep log show ls-files diff-index";

/// The commands of a script, in lower case.
pub(super) struct Script {
    /// The words of each command that is more than a utility, without its flags.
    tools: Vec<String>,
    ends_with_utility: bool,
    shows_files: bool,
}

impl Script {
    pub(super) fn parse(script: &str) -> Self {
        let script = script.to_ascii_lowercase().replace("\\\n", " ");
        let mut parsed = Self { tools: Vec::new(), ends_with_utility: false, shows_files: false };
        for command in script.lines().flat_map(commands) {
            let words: Vec<&str> = (command.split_whitespace())
                .skip_while(|word| is_among(KEYWORDS, word) || word.contains('='))
                .take_while(|word| !word.starts_with('#'))
                .filter(|word| !word.starts_with('-'))
                .collect();
            parsed.ends_with_utility = match words.as_slice() {
                [] => continue,
                ["git", verb, ..] => is_among(GIT_INSPECTIONS, verb),
                [program, ..] => is_among(UTILITIES, program),
            };
            if parsed.ends_with_utility {
                parsed.shows_files |= words.first().is_some_and(|word| is_among(READERS, word));
            } else {
                parsed.tools.push(words.join(" "));
            }
        }
        parsed
    }

    pub(super) fn runs_no_tool(&self) -> bool {
        self.tools.is_empty() && self.ends_with_utility
    }

    /// Whether its output may be nothing but the text of files, which can say anything.
    pub(super) fn only_shows_files(&self) -> bool {
        self.runs_no_tool() && self.shows_files
    }

    /// Whether its last command may have failed it after every tool had passed.
    pub(super) fn ends_with_utility(&self) -> bool {
        self.ends_with_utility
    }

    pub(super) fn only_installs(&self) -> bool {
        let installs =
            |tool: &String| tool.split(' ').skip(1).take(3).any(|word| is_among(INSTALLING, word));
        !self.tools.is_empty() && !self.ends_with_utility && self.tools.iter().all(installs)
    }

    pub(super) fn purpose(&self) -> Option<Category> {
        // What an installer is given are the names of packages, not work.
        let working = self.tools.iter().filter(|tool| !tool.contains(" install"));
        purpose(&working.map(String::as_str).collect::<Vec<_>>().join(" "))
    }
}

/// The kind of work that a command, or the name of a step or job, speaks of.
pub(super) fn purpose(text: &str) -> Option<Category> {
    PURPOSES.iter().find(|(_, names)| uses_any(text, names)).map(|row| row.0)
}

pub(super) fn speaks_of_checking(text: &str) -> bool {
    uses_any(text, CHECKING)
}

/// Splits a line at the shell's operators, outside quotes.
fn commands(line: &str) -> impl Iterator<Item = &str> {
    let mut quote = None;
    line.split(move |character| {
        match (quote, character) {
            (None, '\'' | '"') => quote = Some(character),
            (Some(open), _) if open == character => quote = None,
            _ => {}
        }
        quote.is_none() && ";&|()".contains(character)
    })
    // What `2>&1` leaves behind.
    .filter(|command| !command.starts_with(char::is_numeric))
}

fn uses_any(text: &str, names: &str) -> bool {
    let mut words = text.split(|character: char| !character.is_ascii_alphanumeric());
    words.any(|word| is_among(names, word))
}

fn is_among(names: &str, word: &str) -> bool {
    names.split(' ').any(|name| name.eq_ignore_ascii_case(word))
}
