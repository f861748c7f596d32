import os
import tempfile

import pytest

from bot.server.jobs import collect
from bot.server.store import Outage


def test_a_sweep_removes_what_a_killed_worker_left_and_nothing_in_use(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    for name in f"{collect.DOWNLOAD_PREFIX}left", "other":
        (tmp_path / name).touch()
    with collect.temporary_file() as file:
        for path in tmp_path.iterdir():
            os.utime(path, (0, 0))
        collect.sweep_downloads()
        assert set(map(str, tmp_path.iterdir())) == {file.name, str(tmp_path / "other")}


@pytest.mark.skipif(not os.access("/dev/full", os.W_OK), reason="needs Linux")
def test_a_full_folder_is_our_outage():
    with pytest.raises(Outage, match="No space left"), collect.temporary_file(), open("/dev/full", "wb", 0) as full:  # noqa: PTH123
        full.write(b"x")
