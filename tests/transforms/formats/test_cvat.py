import pytest

from tests.datasets import CAT_OUT, DOG_OUT

CAT_BOX = '<box label="cat" xtl="10.00" ytl="10.00" xbr="50.00" ybr="40.00" {}</box>'


def write_cvat(source, *images):
    elements = []
    for stem, (attributes, shapes) in zip("ab", images, strict=False):
        source.image(f"images/{stem}.jpg")
        elements.append(f'<image id="0" name="{stem}.jpg" width="100" height="50" {attributes}>{shapes}</image>')
    source.write("annotations.xml", "<annotations><version>1.1</version>\n{}</annotations>".format("\n".join(elements)))


def test_boxes_polygons_and_subsets_are_read(source):
    difficult = CAT_BOX.format('rotation="0"><attribute name="difficult">true</attribute>')
    others = '<polygon label="dog" points="60,5;90,10;70,25"/><tag label="indoor"/>'
    write_cvat(source, ('subset="Train"', difficult + others), ('subset="Validation"', ""))
    result = source.convert()
    assert result.boxes == {"a.jpg": [CAT_OUT, DOG_OUT], "b.jpg": []}
    assert result.records["a.jpg"]["image/object/difficult"] == [1, 0]
    assert result.splits == {"train": ["a.jpg"], "val": ["b.jpg"]}
    assert result.codes == {"polygon-box": 1, "ignored-shape": 1, "unused-labels": 1}


@pytest.mark.parametrize(
    ("shape", "code"),
    [
        (CAT_BOX.format('rotation="12.5">'), "rotated-box"),
        ('<ellipse label="cat"/>', "unreadable-box"),
        ('<mask label="cat" rle="1, 2" left="0" top="0" width="5" height="5"/>', "unreadable-box"),
    ],
)
def test_a_shape_that_is_no_upright_box_rejects_its_image(source, shape, code):
    write_cvat(source, ("", CAT_BOX.format(">")), ("", shape))
    result = source.convert(max_rejects=1)
    assert list(result.boxes) == ["a.jpg"]
    assert result.message(code).startswith("annotations.xml:3")


def test_the_video_format_says_how_to_export(source):
    source.image("frame_0.jpg")
    source.write("annotations.xml", '<annotations><track label="cat"><box frame="0"/></track></annotations>')
    assert "Export it as CVAT for images" in source.fail().message("unreadable-file")


def test_each_shape_gives_its_box(source):
    corners = {"tl1": (10, 15), "bl1": (10, 40), "tr1": (40, 15), "br1": (40, 40)}
    corners |= {key.replace("1", "2"): (x + 10, y - 5) for key, (x, y) in corners.items()}
    shapes = [
        '<ellipse label="0" cx="30" cy="25" rx="20" ry="15"/>',
        '<ellipse label="1" cx="30" cy="25" rx="15" ry="20" rotation="90.00"/>',
        # A pixel at the top left of the cat's box, and one at its bottom right, in a frame with a margin.
        '<mask label="2" left="9" top="9" width="42" height="32" rle="43, 1, 1256, 1, 43"/>',
        '<box label="3" xtl="15" ytl="5" xbr="45" ybr="45" rotation="90.00"/>',
        '<box label="4" xtl="10" ytl="10" xbr="50" ybr="40" rotation="180.00"/>',
        '<cuboid label="5" {}/>'.format(" ".join(f'x{key}="{x}" y{key}="{y}"' for key, (x, y) in corners.items())),
    ]
    # Half of its box's side is the root of (21 * 21 + 3 * 3) / 2.
    slanted = '<ellipse label="egg" cx="50" cy="25" rx="21" ry="3" rotation="45"/>'
    write_cvat(source, ("", "".join(shapes)), ("", slanted))
    result = source.convert()
    assert result.boxes == {
        "a.jpg": [(str(n), *CAT_OUT[1:]) for n in range(6)],
        "b.jpg": [("egg", 0.35, 0.2, 0.65, 0.8)],
    }
    assert result.codes == {"polygon-box": 5, "unused-labels": 2}


def test_skeletons_and_attributes_get_notes(source):
    skeleton = '<skeleton label="cat"><points label="nose" points="20,20"/></skeleton>'
    write_cvat(source, ("", CAT_BOX.format('occluded="1"><attribute name="age">3</attribute>') + skeleton))
    result = source.convert()
    assert (result.boxes, result.codes) == ({"a.jpg": [CAT_OUT]}, {"ignored-shape": 1, "unused-labels": 2})
    keypoints, attributes = (finding["message"] for finding in result.findings("unused-labels"))
    assert "keypoints for 1 object" in keypoints
    assert "'age', 'occluded'" in attributes


def test_a_long_comment_does_not_hide_the_format(source):
    write_cvat(source, ("", CAT_BOX.format(">")))
    source.write("annotations.xml", f"<!-- {'x' * 99_000} -->" + (source / "annotations.xml").read_text())
    assert source.convert().boxes == {"a.jpg": [CAT_OUT]}
