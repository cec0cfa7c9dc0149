"""Datasets and loose records for the viewers' tests."""

import base64
import contextlib
import gzip
import html.parser
import json

import numpy as np

from shardsmith import storage
from shardsmith.containers import tfrecord
from shardsmith.protos import ExampleMessage
from tests.datasets import CSV_HEADER, Folder, encoded, picture

SCRIPT = "<script>alert(1)</script>"
CROWD = 1_500
_TYPES = {bytes: "bytes", int: "int64", float: "float"}


def write_loose(path, examples, compression="none"):
    """As another tool would: any keys, and no manifest."""
    payloads = []
    for features in examples:
        message = ExampleMessage()
        for key, values in features.items():
            getattr(message.features.entry.add(key=key).value, _TYPES[type(values[0])]).value.extend(values)
        payloads.append(message.SerializeToString())
    with open(path, "wb") as file, tfrecord.compressing(file, compression) as stream:
        tfrecord.write_records(stream, payloads)
    return path


def loose_box(name, label, corners=(0.1, 0.2, 0.5, 0.8), image=None):
    return {
        "image/encoded": [encoded(picture()) if image is None else image],
        "image/object/class/text": [name.encode()],
        "image/object/class/label": [label],
        **{f"image/object/bbox/{k}": [v] for k, v in zip(("xmin", "ymin", "xmax", "ymax"), corners, strict=True)},
    }


def build_crowd(folder, **options):
    """Many images of one class. Image 700 alone has another, and 900 alone has a box with no area."""
    source = Folder(folder / "source")
    data = encoded(picture((40, 20)))
    rows = ["700.jpg,40,20,lynx,20,2,38,18", "900.jpg,40,20,cat,5,5,5,5"]
    for number in range(CROWD):
        source.write(f"{number}.jpg", data)
        rows.append(f"{number}.jpg,40,20,cat,2,2,18,18")
    source.write("labels.csv", CSV_HEADER + "\n".join(rows))
    return source.convert(**{"shards": 3, "seed": 7, **options}).output


def build_troubled(folder):
    """Has findings of each level, leakage, and a class and a file that are named as markup."""
    source = Folder(folder / "source")
    source.pair("train/<img src=x onerror=alert(2)>", [(SCRIPT, 10, 10, 50, 40), (SCRIPT, 5, 5, 5, 5)])
    source.pair("train/clipped", [("cat", 10, 10, 110, 40)])
    source.pair("train/inverted", [("cat", 50, 10, 10, 40)])
    source.pair("val/copy")
    source.write("val/copy.jpg", source.pair("train/original"))
    return source.convert(max_rejects=1).output


@contextlib.contextmanager
def counting_reads(monkeypatch):
    """Gives a list that gets the size of each record that is read."""
    sizes, read = [], tfrecord._read_record

    def counting(*arguments):
        record = read(*arguments)
        sizes.append(len(record.payload))
        return record

    with monkeypatch.context() as patch:
        patch.setattr(tfrecord, "_read_record", counting)
        yield sizes


def extent(pixels):
    """The left, top, right and bottom of those that are true."""
    rows, columns = np.nonzero(pixels)
    return np.array([columns.min(), rows.min(), columns.max(), rows.max()])


class Page(html.parser.HTMLParser):
    """A report as it is before its scripts run: its text by the ids around it, its pictures' names, and its data."""

    def __init__(self, path):
        super().__init__()
        self.text, self.pictures, self.markers, self._open = {}, [], {}, []
        self.feed(storage.read_bytes(path).decode())

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        if tag in ("section", "div"):
            self._open.append(attributes.get("id"))
        if tag == "img" and attributes["alt"]:
            self.pictures.append(attributes["alt"])
        if attributes.get("class") == "marker":
            shares = [float(part.partition(":")[2].rstrip("%")) for part in attributes["style"].split(";")]
            self.markers.setdefault(self.pictures[-1], []).append(shares)
        if attributes.get("id") == "data":
            images, findings = (
                json.loads(gzip.decompress(base64.b64decode(attributes[f"data-{name}"])))
                for name in ("images", "findings")
            )
            self.images, self.findings = images["columns"], findings["findings"]
            self.preview = attributes["data-preview"]

    def handle_endtag(self, tag):
        if tag in ("section", "div"):
            self._open.pop()

    def handle_data(self, data):
        for name in self._open if data.strip() else ():
            self.text[name] = f"{self.text.get(name, '')} {' '.join(data.split())}"

    def linked(self, code):
        """For each finding of a code, the names of the images that it leads to."""
        return [[self.images["name"][at] for at in own["images"]] for own in self.findings if own["code"] == code]
