"""A source file as its definitions, so that two versions can be compared whatever their comments and line numbers."""

import ast
import re
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeAlias

_WORD = re.compile(r"[^\W\d]\w*")
# gofmt starts each declaration at the left margin. Strings and comments are matched only to be stepped over.
_GO_TOKEN = re.compile(
    r"""(?P<comment>//(?!go:).*|/\*[\s\S]*?\*/)|"(?:\\.|[^"\\\n])*"|`[^`]*`|'(?:\\.|[^'\\\n])+'"""
    r"|(?P<start>^(?:func|var|const|type|import|package)\b|^//go:)",
    re.MULTILINE,
)
_GO_FUNCTION = re.compile(r"func\s*(?:\((?:\w+\s+)?\*?(\w+)[^)]*\)\s*)?(\w+)")
_GO_IMPORT = re.compile(r'(?:(?<![\w.])([\w.]+) )?"([^"\n]+)"')
_GO_NAMES = re.compile(r"^(?:var |const |type |\t)(\w+(?:, \w+)*)", re.MULTILINE)


@dataclass(frozen=True)
class Definition:
    name: str  # "Parser.feed". Empty for a statement that names nothing, which may have any effect
    is_function: bool
    text: str = field(repr=False)  # equal if the meaning is
    first: int = field(default=0, compare=False)  # with its decorators
    line: int = field(default=0, compare=False)
    last: int = field(default=0, compare=False)

    @property
    def word(self) -> str:
        """What other code calls it."""
        return self.name.rpartition(".")[2]

    @cached_property
    def mentions(self) -> frozenset[str]:
        return frozenset(_WORD.findall(self.text))


Definitions: TypeAlias = Sequence[Definition]


def parse(path: str, source: bytes) -> Definitions | None:
    """None for another language, or for a syntax that is newer than this Python's."""
    if path.endswith(".go"):
        return list(_go(source.decode(errors="replace")))
    if not path.endswith(".py"):
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            return list(_python(ast.parse(source).body, ""))
    except (SyntaxError, ValueError, RecursionError):
        return None


def differing(these: Definitions, others: Definitions) -> list[Definition]:
    """Those of these that the others lack."""
    extra = Counter(these) - Counter(others)
    return [each for each in these if each in extra]


def _python(body: Sequence[ast.stmt], owner: str) -> Iterator[Definition]:
    for node in body:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            node.body = [each for each in node.body if not _is_comment(each)]
            first = min([node.lineno, *(each.lineno for each in node.decorator_list)])
            name = f"{owner}.{node.name}" if owner else node.name
            yield Definition(name, True, ast.unparse(node), first, node.lineno, node.end_lineno or node.lineno)
        elif isinstance(node, ast.ClassDef):
            name = f"{owner}.{node.name}" if owner else node.name
            inner = list(_python(node.body, name))
            yield from (each for each in inner if each.name)
            # Its attributes are a part of it: a new one may be `__slots__`, or a field of a data class.
            header = map(ast.unparse, [*node.decorator_list, *node.bases, *node.keywords])
            yield Definition(name, False, "\n".join([*header, *(each.text for each in inner if not each.is_function)]))
        elif isinstance(node, ast.Import | ast.ImportFrom):
            source = f"{node.level} {node.module}" if isinstance(node, ast.ImportFrom) else ""
            for each in node.names:
                name = "" if each.name == "*" else (each.asname or each.name).partition(".")[0]
                yield Definition(name, False, f"{source} {each.name}")
        elif isinstance(node, ast.If):
            if not re.fullmatch(r"(\w+\.)?TYPE_CHECKING|__name__ == '__main__'", test := ast.unparse(node.test)):
                yield Definition("", False, test)
                yield from _python(node.body, owner)
            yield from _python(node.orelse, owner)
        elif isinstance(node, ast.Try):
            handlers = (each for handler in node.handlers for each in handler.body)
            yield from _python([*node.body, *handlers, *node.orelse, *node.finalbody], owner)
        elif not _is_comment(node):
            targets = getattr(node, "targets", None) or [getattr(node, "target", None)]
            name = targets[0].id if len(targets) == 1 and isinstance(targets[0], ast.Name) else ""
            if name not in ("__all__", "__version__"):
                yield Definition(name, False, ast.unparse(node))


def _is_comment(node: ast.stmt) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _go(source: str) -> Iterator[Definition]:
    source = _GO_TOKEN.sub(lambda found: "\n" * found[0].count("\n") if found["comment"] else found[0], source)
    starts = [found.start() for found in _GO_TOKEN.finditer(source) if found["start"]]
    line, directives = source.count("\n", 0, starts[0] if starts else 0) + 1, ""
    for start, end in zip(starts, [*starts[1:], len(source)], strict=False):
        block = source[start:end]
        text = directives + " ".join(block.split())
        directives = text if block.startswith("//go:") else ""
        if function := _GO_FUNCTION.match(block):
            name = ".".join(filter(None, function.groups()))
            yield Definition(name, True, text, line, line, line + block.rstrip().count("\n"))
        elif block.startswith(("var", "const", "type")):
            grouped = block.partition("\n")[0].rstrip().endswith(("var (", "const (", "type ("))
            declared = _GO_NAMES.findall(block)
            for names in declared if grouped else declared[:1]:
                yield from (Definition(name, False, text) for name in names.split(", "))
        elif block.startswith("import"):
            for alias, path in _GO_IMPORT.findall(block.removeprefix("import")):
                name = alias or re.sub(r"[/.]v\d+$", "", path).rpartition("/")[2]
                yield Definition(name if name.isidentifier() and name != "_" else "", False, path)
        line += block.count("\n")
