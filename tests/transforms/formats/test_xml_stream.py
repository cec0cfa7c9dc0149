import pytest

import beam_pipelines
from shardsmith.storage import FileRef
from tests.datasets import CAT_OUT
from transforms.config.options import Options
from transforms.formats import xml_stream
from transforms.formats.format import AnnotationFile, UnreadableFile
from transforms.model.entries import FolderRole

CAT = '<image name="a.jpg" width="100" height="50"><box label="cat" xtl="10" ytl="10" xbr="50" ybr="40"/></image>'
# Longer than a block.
FILLER = "<other/>" + " " * (1 << 20)


def images(tmp_path, data, **options):
    (path := tmp_path / "a.xml").write_bytes(data)
    file = AnnotationFile("a.xml", FileRef(str(path)), FolderRole(), Options(**options).settings.formats, None)
    return xml_stream.elements(file, ("image",))


def test_a_cvat_file_has_no_size_limit(source):
    source.image("a.jpg")
    source.write("annotations.xml", f"<annotations>{CAT}{FILLER}</annotations>")
    assert source.convert(max_annotation_size="1MB").boxes == {"a.jpg": [CAT_OUT]}


def test_the_tree_does_not_grow_with_the_file(tmp_path):
    sizes = [len(image.getparent()) for image in images(tmp_path, f"<all>{CAT * 3000}</all>".encode())]
    assert len(sizes) == 3000
    assert max(sizes) < 400


@pytest.mark.parametrize(
    ("declared", "written", "given"),
    [
        ("utf-8", "utf-8-sig", None),
        ("utf-16", "utf-16", None),
        ("utf-8", "gbk", "gbk"),
        ("gbk", "utf-8", "gbk"),
        ("utf-16", "utf-16-le", "utf-16"),
    ],
)
def test_the_encoding_holds_beyond_the_first_block(tmp_path, declared, written, given):
    text = f'<?xml version="1.0" encoding="{declared}"?><all><image name="é"/>{FILLER}<image name="猫"/></all>'
    assert [image.get("name") for image in images(tmp_path, text.encode(written), encoding=given)] == ["é", "猫"]


@pytest.mark.parametrize(
    ("data", "given", "seen"),
    [
        (b" \n", None, "is empty"),
        (b"\n <?xml version='1.0'?><all><image/><ima", None, "is not well-formed XML"),
        (b"<all><image name='\xe9'/></all>", None, "has bytes that do not fit its encoding"),
        (b"<all></other>" + FILLER.encode() + b"\xff", "gbk", "is not GBK text"),
    ],
    ids=["empty", "cut", "undeclared", "wrong-encoding"],
)
def test_a_damaged_file_gives_its_cause(tmp_path, data, given, seen):
    with pytest.raises(UnreadableFile, match=seen):
        list(images(tmp_path, data, encoding=given))


def test_lines_do_not_depend_on_where_the_blocks_end(tmp_path):
    data = b"<all>" + b"\n" * 70_000 + (b'<image name="%s"/>\n' % (b"x" * 40)) * 40_000 + b"</all>"
    lines = [[image.sourceline for image in images(tmp_path, start + data)] for start in (b"", b" " * 7)]
    assert len(lines[0]) == 40_000 and lines[0] == lines[1]


def test_a_cvat_file_for_segmentation_has_no_size_limit(source):
    source.image("a.jpg")
    image = '<image name="a.jpg" width="100" height="50"><polygon label="cat" points="60,5;90,10;70,25"/></image>'
    source.write("annotations.xml", f"<annotations>{FILLER}{image}</annotations>")
    summary = beam_pipelines.check("segmentation", source.path, options=Options(max_annotation_size="1MB"))
    assert (summary.ok, summary.images.written) == (True, 1)
