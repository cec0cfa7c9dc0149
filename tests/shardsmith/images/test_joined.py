import numpy as np
from PIL import PngImagePlugin

from shardsmith.images.decoding import decode_pixels
from shardsmith.images.joined import joined
from tests.datasets import encoded, picture


def test_large_parts_read_as_their_sum_and_a_png_decodes_from_them(monkeypatch):
    monkeypatch.setattr("shardsmith.images.joined._MOST_COPIED", 0)
    file = joined([b"", b"abc", b"", memoryview(b"defg"), b"h"])
    assert (file.read(5), file.seek(2), file.read(), file.read(1), file.tell()) == (b"abcde", 2, b"cdefgh", b"", 8)
    notes = PngImagePlugin.PngInfo()
    notes.add_text("Software", "an editor")
    np.testing.assert_array_equal(decode_pixels(encoded(picture(), "PNG", pnginfo=notes), "RGB"), picture())
