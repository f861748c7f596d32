import difflib

import pytest

from bot.model.diff import Diff
from bot.model.profile import UPLOADED, Function, Profile

OLD = """\
LIMIT = 3


@cache
def fold(items):
    total = 0
    for item in items:
        total += item
    return total


def unused():
    pass


def parse(text):
    check(text)
    return fold(text)
"""


def diff_to(new, path="src/lib.py", context=3):
    return Diff({path: "".join(difflib.unified_diff(OLD.splitlines(True), new.splitlines(True), n=context))})


def profile_of(source):
    lines = source.splitlines()
    starts = {
        name: lines.index(head) + 1 for name, head in (("fold", "def fold(items):"), ("parse", "def parse(text):"))
    }
    ends = {"fold": lines.index("    return total") + 1, "parse": len(lines)}
    stack = tuple(Function(name, "src/lib.py", starts[name], ends[name], own=True) for name in starts)
    return Profile.of("", "cProfile", [{stack: 1}])


@pytest.mark.parametrize("context", [0, 3])
@pytest.mark.parametrize(
    ("old", "new", "changed"),
    [
        ("total += item", "total += item * 2", ["fold"]),
        ("@cache\n", "", ["fold"]),
        ("    return fold(text)\n", "", ["parse"]),
        ("    check(text)\n", "    check(text)\n    check(text)\n", ["parse"]),
        ("def unused():\n    pass\n\n\n", "", []),
        ("LIMIT = 3\n", "LIMIT = 4\n" * 9, []),
    ],
)
def test_marks_the_functions_that_an_edit_touches(old, new, changed, context):
    source = OLD.replace(old, new)
    marked = diff_to(source, context=context).marked(profile_of(source))
    assert [each.name for each in marked.functions if each.changed] == changed


def test_lines_can_be_moved_back_to_the_old_side():
    source = OLD.replace("LIMIT = 3\n", "LIMIT = 4\n" * 9).replace("def unused():\n    pass\n\n\n", "")
    assert diff_to(source).undone(profile_of(source)).functions == profile_of(OLD).functions


@pytest.mark.parametrize("file", ["lib.py", "/tmp/x1/head/src/lib.py", ""])
def test_an_uploaded_stack_needs_neither_the_whole_path_nor_the_edited_line(file):
    stack = tuple(Function(name, file, 18 if file else 0, own=bool(file)) for name in ("lib.fold", "lib.parse"))
    marked = diff_to(OLD.replace("total = 0", "total = 1")).marked(Profile.of("", UPLOADED, [{stack: 1}]))
    assert [(each.name, each.file) for each in marked.functions if each.changed] == [("lib.fold", "src/lib.py")]
