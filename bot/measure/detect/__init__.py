"""Finds a repository's benchmarks, and how to build and run them."""

from collections.abc import Callable, Iterator

from bot.measure.detect import cmake, compiled, node, python
from bot.measure.detect.project import Project, Recipe

FINDERS: tuple[Callable[[Project], Iterator[Recipe]], ...] = (
    python.pytest,
    compiled.go,
    compiled.cargo,
    cmake.google_benchmark,
    python.pyperf,
    python.asv,
    node.suites,
    compiled.jmh,
    compiled.benchmark_dotnet,
)


def find_recipes(project: Project) -> list[Recipe]:
    """The best first: a tool that `run --harness` drives, the project at the top, and then the most benchmarks."""
    # In a workflow, GitHub would evaluate a file's name that holds an expression.
    recipes = [recipe for find in FINDERS for recipe in find(project) if "${{" not in repr(recipe)]
    return sorted(recipes, key=lambda each: (each.harness_command is None, bool(each.folder.parts), -each.size))
