import json
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def results():
    return Path(__file__).parents[1] / "fixtures" / "results"


@pytest.fixture
def save(tmp_path):
    """Write bytes, text or a JSON document to a file, and give its path."""

    def save(content, name="artifact"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        text = content if isinstance(content, str | bytes) else json.dumps(content)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    return save


@pytest.fixture
def folder(save, tmp_path):
    """Write a folder of files. A list of numbers stands for results with those samples of `parse`."""

    def folder(files):
        for name, content in files.items():
            if isinstance(content, list) and isinstance(content[0], int | float):
                content = {"benchwarden": 1, "benchmarks": [{"name": "parse", "unit": "s", "samples": content}]}
            save(content, f"folder/{name}")
        return tmp_path / "folder"

    return folder
