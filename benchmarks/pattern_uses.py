"""Finds the regular expressions in `bot/`, and how each is applied."""

import ast
import re
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

ROOT = Path(__file__).parents[1]
_SCANNING = {"search", "sub", "subn", "split", "findall", "finditer"}
_ANCHORED = {"match", "fullmatch"}


class Use(NamedTuple):
    file: str
    line: int
    name: str  # of the constant or function that has it
    pattern: re.Pattern[str]
    method: str  # match, fullmatch or findall


def uses(file: Path) -> Iterator[Use]:
    """Where the source doesn't show how a pattern is applied, it is taken to be searched for, which is the worst."""
    source, path = file.read_text(), file.relative_to(ROOT)
    if not re.search(r"\bimport re\b|\bMARK = ", source):
        return
    scope = vars(import_module(".".join(path.with_suffix("").parts).removesuffix(".__init__")))
    tree = ast.parse(source)
    found: dict[tuple[re.Pattern[str], str], Use] = {}
    applied: set[str] = set()

    def add(node: ast.expr | ast.stmt, name: str, pattern: re.Pattern[str], method: str) -> None:
        if isinstance(pattern.pattern, bytes):
            pattern = re.compile(pattern.pattern.decode("latin-1"), pattern.flags)
        method = method if method in _ANCHORED else "findall"
        found.setdefault((pattern, method), Use(str(path), node.lineno, name, pattern, method))
        applied.add(pattern.pattern)

    for statement in tree.body:
        for node in ast.walk(statement):
            match node:
                case ast.Attribute(owner, method) if method in _SCANNING | _ANCHORED:
                    if isinstance(pattern := _value(owner, scope), re.Pattern):
                        add(node, ast.unparse(owner), pattern, method)
                case ast.Call(ast.Attribute(ast.Name("re"), method), [first, *rest]) if method in _SCANNING | _ANCHORED:
                    if isinstance(text := _value(first, scope), str):
                        others = [_value(each, scope) for each in (*rest, *(each.value for each in node.keywords))]
                        flags = sum(each for each in others if isinstance(each, re.RegexFlag))
                        name = first.id if isinstance(first, ast.Name) else _name(statement)
                        add(node, name, re.compile(text, flags), method)

    # Those in tables, and those that are handed to a function or another module.
    for statement in tree.body:
        if isinstance(statement, ast.Assign | ast.AnnAssign):
            for pattern in _compiled(scope.get(_name(statement))):
                if pattern.pattern not in applied:
                    add(statement, _name(statement), pattern, "search")
        for node in ast.walk(statement):
            if isinstance(node, ast.Constant) and isinstance(text := node.value, str):
                is_raw = source.splitlines()[node.lineno - 1].encode()[node.col_offset :].startswith((b'r"', b"r'"))
                if is_raw and not any(text in each for each in applied) and (pattern := _if_valid(text)):
                    add(node, _name(statement), pattern, "search")
    yield from found.values()


def _value(node: ast.expr, scope: dict[str, Any]) -> object:
    """None if it depends on a local variable, or would call something."""
    if any(isinstance(each, ast.Call | ast.Await) for each in ast.walk(node)):
        return None
    try:
        return eval(ast.unparse(node), dict(scope))
    except (NameError, AttributeError, TypeError, LookupError):
        return None


def _name(statement: ast.stmt) -> str:
    match statement:
        case ast.Assign([target, *_]) | ast.AnnAssign(target):
            return ast.unparse(target)
    return getattr(statement, "name", "")


def _compiled(value: object) -> Iterator[re.Pattern[str]]:
    if isinstance(value, re.Pattern):
        yield value
    elif isinstance(value, dict | list | tuple):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _compiled(each)


def _if_valid(text: str) -> re.Pattern[str] | None:
    try:
        return re.compile(text, re.MULTILINE)
    except re.error:
        return None
