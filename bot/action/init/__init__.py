"""Finds a repository's benchmarks, and writes the workflow that measures them. Nothing of the repository is run."""

from collections.abc import Callable, Iterator

from bot.action.init import compiled, others, python
from bot.action.init.project import Project, Recipe

FINDERS: tuple[Callable[[Project], Iterator[Recipe]], ...] = (
    python.pytest,
    compiled.go,
    compiled.cargo,
    compiled.google_benchmark,
    python.pyperf,
    python.asv,
    others.node,
    others.jmh,
    others.benchmark_dotnet,
)


def find_recipes(project: Project) -> list[Recipe]:
    """The best first: a tool that `run --harness` drives, and then the most benchmarks."""
    # In a workflow, GitHub would evaluate a file's name that holds an expression.
    recipes = [recipe for find in FINDERS for recipe in find(project) if "${{" not in repr(recipe)]
    return sorted(recipes, key=lambda recipe: (recipe.harness_command is None, -recipe.size))
