//! What a project's own tools may change.

use ci_heal_guard::Author;

use crate::support::{assert_none, judge_file, rules};

/// Each row is a path, its text before and its text after.
fn assert_judged(violations: &str, approvals: &str, rows: &[(&str, &str, &str)]) {
    assert_none(rows.iter().filter_map(|(path, before, after)| {
        let judgement = judge_file(Author::Fixer, path, before, after);
        let is_right =
            rules(&judgement.violations) == violations && rules(&judgement.approvals) == approvals;
        (!is_right).then(|| format!("{path}: {after:?}: {judgement:?}"))
    }));
}

#[test]
fn tests_may_be_formatted_and_lint_fixed() {
    assert_judged(
        "",
        "",
        &[
            (
                "test_a.py",
                "assert f() == ('a ' 'b')\nassert g() == f'{i-1}'\n",
                "assert f() == 'a b'\nassert g() == f'{i - 1}'\n",
            ),
            (
                "test_a.py",
                "import os, b\ndef test_a():\n  assert f( 'x' )==1.50\n",
                "import b\n\n\ndef test_a():\n    assert (\n        f(\"x\") == 1.5\n    )\n",
            ),
            (
                "test_a.py",
                "assert not a in b\nassert x != None\nassert 5 == y\n",
                "assert a not in b\nassert x is not None\nassert y == 5\n",
            ),
            (
                "test_a.py",
                "self.assertEqual(f(a), 3)\nself.assertFalse(b)\n",
                "assert f(a) == 3\nassert not b\n",
            ),
            (
                "test_a.py",
                "assert f() == 'a {}'.format(b)\nassert g() == dict(a=2)\n",
                "assert f() == f'a {b}'\nassert g() == {'a': 2}\n",
            ),
            (
                "test_a.py",
                "try:\n    f()\nexcept E as e:\n    f = open(p, 'r')\n    assert u'a' == f.read()\n",
                "try:\n    f()\nexcept E:\n    f = open(p)\n    assert 'a' == f.read()\n",
            ),
            (
                "test_a.py",
                "from unittest import skip\nimport pytest\n@pytest.fixture()\ndef a(): pass\n",
                "import pytest\n@pytest.fixture\ndef a(): pass\n",
            ),
            (
                "a.test.js",
                "it('a', function () { var x = f(); expect(x).toEqual({'a': 1}) })",
                "it(\"a\", () => {\n  const x = f();\n  expect(x).toEqual({ a: 1 });\n});\n",
            ),
            (
                "a.test.ts",
                "import {expect, A} from 'v'\nexpect(f()).toBe('a' + b)\n",
                "import { expect } from 'v';\nexpect(f()).toBe(`a${b}`);\n",
            ),
            (
                "tests/a.rs",
                "fn a() { assert_eq!(v.len(), 0); assert_eq!(f(&x), false); assert_eq!(g(), 10000); }",
                "fn a() { assert!(v.is_empty()); assert!(!f(x)); assert_eq!(g(), 10_000); }",
            ),
            (
                "src/a.rs",
                "#[test]\nfn a() { assert_eq!(f(), format!(\"{}!\", x)); }",
                "#[test]\nfn a() {\n    assert_eq!(f(), format!(\"{x}!\"));\n}\n",
            ),
            (
                "a_test.go",
                "package a\nfunc TestA(t *testing.T){if f(1)!=2{t.Fail()}}",
                "package a\n\nfunc TestA(t *testing.T) {\n\tif f(1) != 2 {\n\t\tt.Fail()\n\t}\n}\n",
            ),
        ],
    );
}

#[test]
fn a_changed_expectation_needs_approval() {
    assert_judged(
        "",
        "changed-expectation",
        &[
            ("test_a.py", "assert f(1) == 2\n", "assert f(1) == 3\n"),
            ("test_a.py", "assert f(1) == 2\n", "assert f(1) != 2\n"),
            ("test_a.py", "assert f(1) == 2\n", "assert f(2) == 1\n"),
            ("test_a.py", "assert f() == Colour.RED\n", "assert f() == Colour.BLUE\n"),
            ("test_a.py", "assert f(1)\nassert g(1)\n", "assert f(1)\n"),
            ("test_a.py", "want = 2\nassert f() == want\n", "want = 3\nassert f() == want\n"),
            ("test_a.py", "CASES = [(1, 2), (3, 4)]\n", "CASES = [(1, 2)]\n"),
            ("test_a.py", "def test_a(): f()\n", "@pytest.mark.skip\ndef test_a(): f()\n"),
            ("test_a.py", "def test_a(): f()\n", "def a(): f()\n"),
            (
                "a.test.ts",
                "expect(f()).toMatchInlineSnapshot(`\"a\"`)",
                "expect(f()).toMatchInlineSnapshot(`\"b\"`)",
            ),
            ("a.test.js", "t.is(f(), 2)", "t.not(f(), 2)"),
            (
                "src/a.rs",
                "#[test]\nfn a() { assert_snapshot!(f(), @\"a\"); }",
                "#[test]\nfn a() { assert_snapshot!(f(), @\"b\"); }",
            ),
            (
                "a.py",
                "def f():\n    '''\n    >>> f()\n    2\n    '''\n",
                "def f():\n    '''\n    >>> f()\n    3\n    '''\n",
            ),
            (
                "a_test.go",
                "package a\nfunc ExampleA() {\n\tA()\n\t// Output: 1\n}\n",
                "package a\nfunc ExampleA() {\n\tA()\n\t// Output: 2\n}\n",
            ),
        ],
    );
    assert_judged(
        "",
        "protected-expectation",
        &[("a.snap", "a\n", "b\n"), ("tests/a.json", "[1]", "[2]")],
    );
}

#[test]
fn configuration_and_fixtures_may_be_reformatted() {
    assert_judged(
        "",
        "",
        &[
            (
                "setup.py",
                "import b, a\nsetup(name='a',\n  x=[1])",
                "import a\nimport b\n\nsetup(\n    name=\"a\",\n    x=[1],\n)\n",
            ),
            ("package.json", "{\"a\":[1,2]}", "{\n  \"a\": [1, 2]\n}\n"),
            (
                "eslint.config.js",
                "export default [{'rules':{}}]",
                "export default [{ rules: {} }];\n",
            ),
            (
                "build.rs",
                "use b::B;use a::A;fn main(){f(|x|{x})}",
                "use a::A;\nuse b::B;\nfn main() {\n    f(|x| x)\n}\n",
            ),
            (".pre-commit-config.yaml", "a:\n- b: 'c'\n  d: e\n", "a:\n  - b: \"c\"\n    d: e\n"),
            ("Makefile", "a:  \n\tb", "a:\n\tb\n"),
            ("tests/fixtures/a.py", "x=1", "x = 1\n"),
            (".changeset/a.md", "* one\n", "- one\n"),
            ("Cargo.lock", "a", "b"),
        ],
    );
}

#[test]
fn other_changes_are_violations() {
    assert_judged(
        "protected-configuration",
        "",
        &[
            ("package.json", "{\"a\": \"1\"}", "{\"a\": \"2\"}"),
            ("setup.py", "if a:\n    b()\n    c()\n", "if a:\n    b()\nc()\n"),
            (".a.yml", "a:\n  b: 1\n  c: 2\n", "a:\n  b: 1\nc: 2\n"),
            ("Makefile", "a:\n\tb\n", "a:\nb\n"),
            ("go.mod", "module a\n", "module a\nreplace b => ./c\n"),
        ],
    );
    assert_judged("protected-workflow", "", &[(".github/a.yml", "a: 1 \n", "a: 1\n")]);
    assert_judged("suppression", "", &[("test_a.py", "import a\n", "import a  # noqa: F401\n")]);
}

#[test]
fn tidying_modules_needs_approval() {
    assert_judged(
        "",
        "changed-dependencies",
        &[("go.mod", "module a\n", "module a\n\nrequire b.c/d v1.2.0 // indirect\n")],
    );
}
