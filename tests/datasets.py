"""Builds small datasets, converts them, and reads back what was written."""

import io
import json
import re
import shlex
import shutil
import subprocess
import sys
import zlib
from dataclasses import dataclass
from pathlib import Path
from xml.sax.saxutils import escape

import numpy as np
import pytest
from PIL import Image

import beam_pipelines
import shardsmith
from beam_pipelines import Options, RunFailed

SIZE = (100, 50)
CAT = ("cat", 10, 10, 50, 40)
DOG = ("dog", 60, 5, 90, 25)
# The same boxes in a record.
CAT_OUT = ("cat", 0.1, 0.2, 0.5, 0.8)
DOG_OUT = ("dog", 0.6, 0.1, 0.9, 0.5)
CSV_HEADER = "filename,width,height,class,xmin,ymin,xmax,ymax\n"
COMMAND = [sys.executable, "-m", "beam_pipelines"]
CORNERS = ("xmin", "ymin", "xmax", "ymax")


def picture(size=SIZE, seed=0):
    coarse = np.random.default_rng(seed).integers(0, 256, (5, 8, 3), np.uint8)
    return Image.fromarray(coarse).resize(size, Image.Resampling.BICUBIC)


def encoded(image, file_format="JPEG", **settings):
    output = io.BytesIO()
    image.save(output, file_format, **settings)
    return output.getvalue()


def voc_object(name, *corners, extra=""):
    outline = "".join(f"<{tag}>{value}</{tag}>" for tag, value in zip(CORNERS, corners, strict=False))
    return f"<object><name>{escape(name)}</name>{extra}<bndbox>{outline}</bndbox></object>"


def voc(filename, boxes=(CAT,), size=SIZE):
    """A box is a tuple, or XML."""
    tag = "" if filename is None else f"<filename>{escape(filename)}</filename>"
    stated = "" if size is None else f"<size><width>{size[0]}</width><height>{size[1]}</height></size>"
    objects = "\n".join(box if isinstance(box, str) else voc_object(*box) for box in boxes)
    return f"<annotation>{tag}{stated}\n{objects}\n</annotation>"


def boxes_of(record):
    names = [text.decode() for text in record["image/object/class/text"]]
    corners = [[round(value, 5) for value in record[f"image/object/bbox/{corner}"]] for corner in CORNERS]
    return list(zip(names, *corners, strict=True))


def by_name(records):
    return {record["image/filename"][0].decode(): record for record in records}


def dataset_bytes(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file() and ".shardsmith" not in path.parts)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def without_catalog(folder):
    """Makes a dataset like those of the first release."""
    manifest = json.loads((folder / "manifest.json").read_text())
    del manifest["catalog"]
    (folder / "manifest.json").write_text(json.dumps(manifest))
    shutil.rmtree(folder / "catalog")
    return folder


def features_in(folder, *splits):
    """The records of a dataset in any container, in order."""
    manifest, found = shardsmith.read_manifest(folder), []
    for shard in (shard for split in splits or manifest.splits for shard in manifest.splits[split].shards):
        with open(Path(folder) / shard.path, "rb") as file:
            found += (record.parse()[0] for record in manifest.container.records(file, shard.path))
    return found


def pictures(*names):
    return dict.fromkeys(names)


def advised(message, *flags):
    """The options that a message offers, with the first value that it gives each flag, and every --column."""
    found = {}
    for flag in flags:
        values = [shlex.split(value)[0] for value in re.findall(rf"--{flag} ('[^']*'|\S*[^\s.,])", message)]
        found[flag.replace("-", "_")] = values if flag in ("column", "ignore") else values[0]
    return found


def run_command(*arguments, **settings):
    return subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=120, **settings)


@dataclass
class Result:
    summary: beam_pipelines.Summary
    output: Path

    @property
    def manifest(self):
        return json.loads((self.output / "manifest.json").read_text())

    @property
    def codes(self):
        return {group.code: group.count for group in self.summary.findings}

    @property
    def images(self):
        """Found, written, rejected and skipped."""
        return tuple(vars(self.summary.images).values())

    @property
    def box_counts(self):
        return tuple(vars(self.summary.boxes).values())

    @property
    def classes(self):
        return {entry.name: entry.id for entry in self.summary.classes}

    @property
    def records(self):
        return by_name(record for split in self.summary.splits for record in self.records_of(split))

    @property
    def boxes(self):
        return {name: boxes_of(record) for name, record in self.records.items()}

    @property
    def labels(self):
        """The class or the text of each image, by its name without folder and extension."""
        key = "image/class/text" if self.summary.kind == "classification" else "image/text"
        return {Path(name).stem: record[key][0].decode() for name, record in self.records.items()}

    @property
    def files(self):
        """Found, used, ignored and unread."""
        return tuple(vars(self.summary.files).values())

    @property
    def splits(self):
        return {split: sorted(by_name(self.records_of(split))) for split in self.summary.splits}

    @property
    def examples(self):
        """Decoded, by file name."""
        readers = (shardsmith.Reader(self.output, split) for split in self.summary.splits)
        return {example["filename"]: example for reader in readers for example in reader}

    def records_of(self, split):
        return features_in(self.output, split)

    def findings(self, code):
        findings = map(json.loads, Path(self.summary.findings_file).read_text().splitlines())
        return [finding for finding in findings if finding["code"] == code]

    def message(self, code):
        (finding,) = self.findings(code)
        return finding["message"]


def convert(*sources, output, kind="detection", **options):
    summary = beam_pipelines.convert(kind, *sources, output=output, options=Options(**options))
    assert shardsmith.verify(output).faults == []
    return Result(summary, Path(output))


class Folder:
    def __init__(self, path, kind="detection"):
        self.path, self.kind = path, kind
        self.output = path.parent / "output"
        path.mkdir(parents=True)

    def __fspath__(self):
        return str(self.path)

    def __truediv__(self, name):
        return self.path / name

    def write(self, name, content):
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def image(self, name, size=SIZE):
        """Each name gets a picture of its own."""
        image = picture(size, zlib.crc32(name.encode(errors="surrogateescape")))
        return self.write(name, encoded(image, "PNG" if name.lower().endswith(".png") else "JPEG")).read_bytes()

    def fill(self, files):
        """None stands for a picture, and a list or a dict is written as JSON."""
        for name, content in files.items():
            if content is None:
                self.image(name)
            else:
                self.write(name, json.dumps(content) if isinstance(content, list | dict) else content)
        return self

    def refusal(self, *parts, **options):
        """The message of a run that stops before any work."""
        with pytest.raises(shardsmith.UsageError) as failure:
            self.convert(*parts, **options)
        assert not (self.output / "manifest.json").exists()
        return str(failure.value)

    def pair(self, stem, boxes=(CAT,), size=SIZE, real_size=SIZE):
        """An image with its XML beside it."""
        self.write(f"{stem}.xml", voc(f"{stem.rpartition('/')[2]}.jpg", boxes, size))
        return self.image(f"{stem}.jpg", real_size)

    def convert(self, *parts, **options):
        return convert(*(self.path / part for part in parts or [""]), output=self.output, kind=self.kind, **options)

    def fail(self, *parts, **options):
        with pytest.raises(RunFailed) as failure:
            self.convert(*parts, **options)
        return Result(failure.value.summary, self.output)

    def rejection(self, code, **options):
        """The message of a source's one reject, which a sound image beside it survives."""
        self.pair("sound")
        result = self.convert(max_rejects=1, **options)
        assert list(result.records) == ["sound.jpg"]
        assert result.images == (2, 1, 1, 0)
        assert result.findings(code)[0]["level"] == "reject"
        return result.message(code)
