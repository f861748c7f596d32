import pytest

from bot.measure.reach.change import Change, Versions

PYTHON = '''
"""A module."""
import re
LIMIT = 10
TABLE = build(LIMIT)

class Parser:
    depth = 1

    @cached
    def feed(self, text):
        """Takes text."""
        return text  # as it is

def build(size):
    return [0] * size
'''
GO = """package lib

import "strings"

const (
	limit = 10
	other = 2
)

var banner = `
func notOne() {}
`

// Feed takes text.
func (p *Parser[T]) Feed(text string) string {
	return strings.TrimSpace(text) // "as it is
}

func build(size int) int { return size }
"""


def change(path, old, new):
    source = PYTHON if path.endswith(".py") else GO
    assert old in source
    return Change.of([path], lambda _: Versions(source.encode(), source.replace(old, new).encode()))


@pytest.mark.parametrize(
    ("path", "old", "new", "functions", "values", "reaches_anything"),
    [
        ("a.py", "return text", "return text * 2", [("Parser.feed", 11)], set(), False),
        ("a.py", "@cached", "", [("Parser.feed", 11)], set(), False),
        ("a.py", "[0] *", "[1] *", [("build", 15)], {"TABLE"}, False),
        ("a.py", "LIMIT = 10", "LIMIT = 11", [], {"LIMIT", "TABLE"}, True),
        ("a.py", "depth = 1", "depth = 1\n    __slots__ = ()", [], {"Parser", "__slots__"}, True),
        ("a.py", "import re", "import re, os", [], {"os"}, False),
        ("a.py", "import re", "import re\ngc.disable()", [], set(), True),
        ("a.go", "TrimSpace", "ToUpper", [("Parser.Feed", 15)], set(), False),
        ("a.go", "func build", "//go:noinline\nfunc build", [("build", 20)], set(), False),
        ("a.go", "limit = 10", "limit = 11", [], {"limit", "other"}, True),
        ("a.go", "notOne", "notTwo", [], {"banner"}, True),
    ],
)
def test_what_an_edit_changes(path, old, new, functions, values, reaches_anything):
    found = change(path, old, new)
    assert [(each.name, each.line) for each in found.functions(path[1:])] == functions
    assert (found.values(path), found.sources[path].modified) == (values, reaches_anything)


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("a.py", "Takes text.", "Takes\n\nmore."),
        ("a.py", "# as it is", ""),
        ("a.py", "[0] * size", "(\n[0]*size)"),
        ("a.go", "// Feed takes text.", "/* Feed\nfunc takes. */"),
        ("a.go", '// "as it is', ""),
    ],
)
def test_comments_and_layout_change_nothing(path, old, new):
    assert not change(path, old, new).has_effect


@pytest.mark.parametrize(
    ("path", "matters"),
    [
        *[(name, False) for name in ("README.md", "docs/a.svg", ".github/workflows/ci.yml", "LICENSE", ".gitignore")],
        *[
            (name, True)
            for name in ("requirements.txt", "CMakeLists.txt", "src/a.c", "go.mod", "data.json", "setup.py")
        ],
    ],
)
def test_a_file_that_cannot_be_followed_may_matter_unless_it_is_prose(path, matters):
    assert bool(Change.of([path], lambda _: Versions(b"a", b"b")).others) == matters


def test_a_syntax_that_cannot_be_parsed_may_matter():
    assert change("a.py", "import re", "import $").others == ["a.py"]
