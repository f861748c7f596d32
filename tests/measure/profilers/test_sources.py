from pathlib import Path

from bot.measure.profilers.sources import Sources
from tests.cli.test_run import commit, repository, write  # noqa: F401


def test_an_installed_copy_of_the_project_is_the_projects_code():
    commit({"src/app/lexer.py": "own", "src/json/scanner.py": "own"})
    packages = Path(".venv/lib/python3.12/site-packages").resolve()
    write({packages / "app/lexer.py": "own", packages / "json/scanner.py": "a library's"})
    sources = Sources(Path.cwd(), Path.cwd())
    assert sources.locate(str(packages / "app/lexer.py")) == ("src/app/lexer.py", True)
    assert sources.locate(str(packages / "json/scanner.py")) == ("json/scanner.py", False)


def test_a_function_runs_from_its_name_to_its_closing_brace():
    commit({"a.cc": "int one() { return 1; }\n\nint fold(int a,\n  int b)\n{\n  if (a) {\n    fold(b, 0);\n  }\n}\n"})
    sources = Sources(Path.cwd(), Path.cwd())
    found = [sources.function(name, "a.cc", line) for name, line in (("one", 1), ("x::fold", 5), ("x::fold", 7))]
    assert [(each.line, each.last_line) for each in found] == [(1, 1), (3, 9), (3, 9)]


def test_a_path_that_go_has_trimmed_starts_with_the_module():
    commit({"server/go.mod": "module example.com/app\n", "server/sort/sort.go": ""})
    sources = Sources(Path.cwd(), Path.cwd())
    assert sources.locate("example.com/app/sort/sort.go") == ("server/sort/sort.go", True)
    assert sources.locate("sort/sort.go") == ("sort/sort.go", False)
