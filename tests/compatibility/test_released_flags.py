"""What the release 946769e took beyond the flags that its commands declare: their values, and flags read elsewhere."""

import json
from pathlib import Path

import pytest
from PIL import Image
from typer.testing import CliRunner

from beam_pipelines import Options
from beam_pipelines.cli.commands import app
from beam_pipelines.cli.operator_flags import as_command
from beam_pipelines.running import reaching_files
from shardsmith.storage import settings
from tests.datasets import CAT, CSV_HEADER, SIZE, Folder, encoded, voc

COMMANDS = json.loads(Path(__file__).with_name("released_interface.json").read_text())["commands"]
CHOICES = {
    "unlabelled": "skip keep",
    "check": "structure decode",
    "size_mismatch": "reject annotation image",
    "exif": "upright stored",
    "inverted": "reject swap",
    "encode": "jpeg png raw",
    "layout": "encoded raw",
    "too_wide": "squeeze reject",
    "compression": "none gzip",
}
COCO = {
    "images": [{"id": 1, "file_name": "cat.jpg"}],
    "annotations": [{"id": 1, "image_id": 1, "category_id": 1, "bbox": [10, 10, 40, 30]}],
    "categories": [{"id": 1, "name": "cat"}],
}
CVAT = """<annotations><version>1.1</version><image name="cat.jpg" width="100" height="50">
<box label="cat" xtl="10" ytl="10" xbr="50" ybr="40"/></image></annotations>"""
# Each labels the image cat/cat.jpg as a cat.
FORMATS = [
    ("detection", "voc", {"cat/cat.xml": voc("cat.jpg")}),
    ("detection", "cvat", {"cat/boxes.xml": CVAT}),
    ("detection", "coco", {"cat/boxes.json": COCO}),
    ("detection", "yolo", {"cat/cat.txt": "0 0.3 0.5 0.4 0.6", "classes.txt": "cat"}),
    ("detection", "csv", {"cat/boxes.csv": CSV_HEADER + "cat.jpg,100,50," + ",".join(map(str, CAT))}),
    ("classification", "csv", {"labels.csv": "filename,label\ncat/cat.jpg,cat"}),
    ("classification", "folders", {}),
    ("ctc", "gt", {"cat/cat.gt.txt": "cat"}),
    ("ctc", "list", {"labels.txt": "cat/cat.jpg\tcat"}),
    ("ctc", "csv", {"labels.csv": "filename,text\ncat/cat.jpg,cat"}),
    ("ctc", "names", {}),
]


@pytest.mark.parametrize("name", CHOICES)
def test_an_option_takes_the_values_that_it_took(name):
    values = CHOICES[name].split()
    assert [getattr(Options(**{name: value}), name) for value in values] == values


@pytest.mark.parametrize(("kind", "name", "files"), FORMATS, ids=[f"{kind} {name}" for kind, name, _ in FORMATS])
def test_a_format_has_the_name_that_it_had(tmp_path, kind, name, files):
    result = Folder(tmp_path / "source", kind).fill({"cat/cat.jpg": None, **files}).convert(format=name)
    (record,) = result.records.values()
    key = {"detection": "image/object/class/text", "classification": "image/class/text", "ctc": "image/text"}[kind]
    assert record[key] == [b"cat"]


@pytest.mark.parametrize(
    ("name", "colour", "label"),
    [
        ("camvid32", "gray", "Sky"),
        ("camvid11", "gray", "Sky"),
        ("voc", "maroon", "aeroplane"),
        ("binary", "white", "foreground"),
    ],
)
def test_a_palette_has_the_name_that_it_had(tmp_path, name, colour, label):
    files = {"a.jpg": None, "a_mask.png": encoded(Image.new("RGB", SIZE, colour), "PNG")}
    result = Folder(tmp_path / "source", "segmentation").fill(files).convert(palette=name)
    assert set(result.examples["a.jpg"]["mask"].flat) == {result.classes[label]}


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_its_short_flag(command):
    done = CliRunner().invoke(app, [*command.split(), "-h"])
    assert (done.exit_code, "Usage:" in done.output) == (0, True)


@pytest.mark.parametrize("command", ["convert", "check"])
def test_an_operator_may_pass_each_flag_with_underscores(command):
    for flag, usage in COMMANDS[command].items():
        if flag.startswith("--"):
            given = f"--{flag[2:].replace('-', '_')}=true"
            call = as_command([f"--command={command}", "--kind=ctc", "--source=a", "--source=b", given])
            assert call == [command, "ctc", "a", "b", flag if "switch" in usage else f"{flag}=true"]


@pytest.mark.parametrize(
    ("flag", "setting", "value"),
    [
        ("--s3_endpoint_url=http://127.0.0.1:7", "endpoint_url", "http://127.0.0.1:7"),
        ("--s3_region_name=eu-west-1", "region_name", "eu-west-1"),
        ("--s3_verify=bundle.pem", "verify", "bundle.pem"),
        ("--s3_verify=false", "verify", False),
        ("--s3_disable_ssl", "use_ssl", False),
        ("--s3_api_version=2006-03-01", "api_version", "2006-03-01"),
    ],
)
def test_beams_flags_for_s3_still_reach_our_client(flag, setting, value):
    with reaching_files([flag]):
        assert getattr(settings.CURRENT.get(), setting) == value
