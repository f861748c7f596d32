import zlib

import pytest

from bot.store.common_start import Decompressor, compress

START = b"names, " * 500


def test_texts_with_and_without_a_common_start_come_back_whole_in_any_order():
    texts = [(START, b"one"), (b"other", b"two"), (START, b"three"), (b"", b""), (START, b"")]
    blobs, decompress = [compress(*each) for each in texts], Decompressor().decompress
    assert [*map(decompress, blobs)] == [*map(zlib.decompress, blobs)] == [b"".join(each) for each in texts]


@pytest.mark.parametrize("level", [0, 1])  # without compression, the text's own bytes look like a flush
def test_what_was_compressed_without_a_flush_is_read_too(level):
    texts, decompress = [START + b"\0\0\xff\xff" + end for end in (b"one", b"two")], Decompressor().decompress
    assert [decompress(zlib.compress(text, level)) for text in texts] == texts


def test_data_that_is_cut_off_is_an_error():
    with pytest.raises(zlib.error, match="cut off"):
        Decompressor().decompress(compress(START, b"rest")[:-3])
