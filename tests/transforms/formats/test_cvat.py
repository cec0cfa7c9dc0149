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
    assert result.codes == {"polygon-box": 1, "ignored-shape": 1}


@pytest.mark.parametrize(
    ("shape", "code"),
    [(CAT_BOX.format('rotation="12.5">'), "rotated-box"), ('<ellipse label="cat"/>', "unreadable-box")],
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
