from pathlib import Path
from types import SimpleNamespace

import pytest

from bot.measure.reach import edits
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
        ("a.go", '"strings"', '"example.com/strings/v2"', [], {"strings"}, True),
        ("a.go", '"strings"', '(\n\t"strings"\n\tsys "os"\n)', [], {"sys"}, False),
        ("a.go", '"strings"', '(\n\t"strings"\n\t_ "net/http/pprof"\n)', [], set(), True),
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


@pytest.mark.parametrize(
    ("suite", "changed", "is_overlaid"),
    [
        ("perf/ring_test.go", "perf/ring.go", False),
        ("benchfmt/reader_test.go", "benchfmt/reader.go", False),
        ("perfect_hash/tests/test_speed.py", "perfect_hash/table.py", False),
        ("perf/tests/test_speed.py", "perf/table.py", False),
        ("perf/test_speed.py", "perf/inputs.py", True),
        ("tests/benchmarks/test_speed.py", "tests/inputs.py", True),
    ],
)
def test_base_gets_heads_helpers_but_never_its_code_under_test(suite, changed, is_overlaid):
    versions = (
        Versions(b"var size = 1\n", b"var size = 3\n") if changed.endswith(".go") else Versions(b"a = 1", b"a = 3")
    )
    kind = SimpleNamespace(find=lambda _: [suite])

    found = edits.find(
        Change.of([changed], lambda _: versions), kind, Path(), [suite, changed, "main.c"], lambda _: versions
    )

    assert (changed in found.files) == is_overlaid
