import gzip
import io
import struct
import zipfile

import pytest

from bot.formats import limits, load
from bot.model import InputError

RESULT = '[{"name": "parse", "unit": "s", "value": 1}]'
CATCH2 = '<Catch2TestRun>{}<BenchmarkResults name="{}"><mean value="1"/></BenchmarkResults></Catch2TestRun>'


def zipped(files, method=zipfile.ZIP_DEFLATED):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return stream.getvalue()


def claiming(size, archive):
    position = archive.index(b"PK\x01\x02") + 24
    return archive[:position] + struct.pack("<I", size) + archive[position + 4 :]


def nested(depth):
    return zipped({"inner.zip": nested(depth - 1)} if depth > 1 else {"out.json": RESULT})


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: claiming(1_000_000_001, zipped({"out.json": RESULT})), "more than 1 GB"),
        (lambda: claiming(10, zipped({"out.json": " " * 10**6})), "damaged"),
        (lambda: zipped({"out.json": RESULT})[:-30], "cut off or damaged"),
        (lambda: zipped({"out.json": RESULT}, zipfile.ZIP_BZIP2), "deflate"),
        (lambda: zipped({"out.json": RESULT, "./out.json": RESULT}), "two files"),
        (lambda: zipped(dict.fromkeys(map(str, range(50_001)), ""), zipfile.ZIP_STORED), "50,000 files"),
        (lambda: nested(4), "zips within zips"),
        (lambda: gzip.compress(RESULT.encode())[:-9], "cut off or damaged"),
        (lambda: gzip.compress(b" " * 2**20) * 300, "256 MB"),
        (lambda: '{"a":' * 100_000, "nested too deeply"),
        (lambda: '{"a":[' + "[]," * 5_000_000 + "1]}", "JSON objects"),
        (lambda: '{"a":' + "9" * 100_000 + "}", "digits"),
        (lambda: [{"name": str(number), "unit": "s", "value": 1} for number in range(20_001)], "20,000 benchmarks"),
        (lambda: "".join(f"Benchmark{number} 1 1 ns/op\n" for number in range(20_002)), "20,000 benchmarks"),
        (lambda: RESULT.replace("parse", "x" * 10_001), "characters in one name"),
        (lambda: CATCH2.format("<a>" * 500, "x"), "levels of XML"),
        (lambda: '<!DOCTYPE x [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]>' + CATCH2.format("", "&b;"), "DOCTYPE"),
    ],
)
def test_refusals(save, make, message):
    with pytest.raises(InputError, match=f"artifact: .*{message}"):
        load(save(make()))


def test_gzips_share_one_limit(save, monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 2500)
    with pytest.raises(InputError, match="unpacks to more"):
        load(save(zipped(dict.fromkeys("abc", gzip.compress(b" " * 1000)))))


def test_a_huge_index_is_refused_before_it_is_parsed(save, monkeypatch):
    monkeypatch.setattr(limits, "ZIP_INDEX_BYTES", 100_000)
    with pytest.raises(InputError, match="list of files is too long"):
        load(save(zipped(dict.fromkeys(map(str, range(3000)), ""))))


def test_a_grid_of_parameters_cannot_multiply_without_bound(save):
    grid = [[str(value) for value in range(100)]] * 10
    with pytest.raises(InputError, match="20,000 benchmarks"):
        load(save({"commit_hash": "", "results": {"time_x": {"result": None, "params": grid}}}))


def test_a_zip_in_a_zip_is_read(save):
    assert load(save(nested(3))).levels == {("parse", "time"): 1}


def test_a_zip_is_never_unpacked(save, tmp_path):
    path = save(zipped({"../escaped.json": RESULT}), "inside/artifact")
    assert load(path).levels == {("parse", "time"): 1}
    assert sorted(tmp_path.rglob("*")) == [path.parent, path]


def test_a_missing_file(tmp_path):
    with pytest.raises(InputError, match="absent: it can't be opened"):
        load(tmp_path / "absent")
