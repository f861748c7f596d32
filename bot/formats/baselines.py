"""The baselines that criterion saves beside `new/` with `--save-baseline NAME`. Each is read as a branch."""

from pathlib import Path, PurePosixPath

from bot.formats import documents, text
from bot.formats.contents import Contents, naming
from bot.formats.files import walk
from bot.formats.limits import Tally
from bot.formats.parts import Part
from bot.formats.registry import well_formed
from bot.formats.results import Place, Results
from bot.formats.tools import criterion

_AUTOMATIC = {"new", "base"}  # criterion writes its latest results to both


def scan(path: Path, wanted: set[str | None]) -> Contents:
    """The baselines that were saved by name, and the automatic ones that are `wanted`."""
    contents = Contents()
    for file in walk(path, Tally()):
        sample = PurePosixPath(file.path)
        if sample.name == "sample.json" and sample.parent.name not in _AUTOMATIC - wanted:
            results = Results(file, criterion.TOOL)
            results.place = Place(sample.parent.name)
            with naming(file.path), well_formed(criterion.TOOL):
                criterion.add(documents.whole(text.decode(file.read()).lstrip()), results)
            contents.parts.append(Part.of(results, path=str(sample.parent.parent)))
    return contents
