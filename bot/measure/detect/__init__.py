"""Finds a repository's benchmarks, and how to build and run them."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from bot.measure.detect import cmake, compiled, managed, node, python
from bot.measure.detect.project import Project, Recipe
from bot.measure.harnesses import HARNESSES

FINDERS: tuple[Callable[[Project], Iterator[Recipe]], ...] = (
    python.pytest,
    compiled.go,
    compiled.cargo,
    cmake.google_benchmark,
    python.pyperf,
    python.asv,
    node.suites,
    managed.jmh,
    managed.benchmark_dotnet,
)


def find_recipes(project: Project) -> list[Recipe]:
    """The best first: a tool that `run --harness` drives, the project at the top, and then the most benchmarks."""
    # In a workflow, GitHub would evaluate a file's name that holds an expression.
    recipes = [recipe for find in FINDERS for recipe in find(project) if "${{" not in repr(recipe)]
    recipes = [each if each.tool in HARNESSES else replace(each, harness_command=None) for each in recipes]
    return sorted(recipes, key=lambda each: (each.harness_command is None, bool(each.folder.parts), -each.size))
