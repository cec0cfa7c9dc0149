import pytest

from tests.datasets import CAT, CAT_OUT, DOG, voc, voc_object

CLEAN = voc("a.jpg", [("小狗", *CAT[1:])])
SAME_AS_CLEAN = {
    "namespace": CLEAN.replace("<annotation>", '<annotation xmlns="urn:x">').encode(),
    "prefix": CLEAN.replace("<", "<v:").replace("<v:/", "</v:").replace("n>", 'n xmlns:v="urn:x">', 1).encode(),
    "order": (
        "<annotation><object><bndbox><ymax>40</ymax><xmax>50</xmax><ymin>10</ymin><xmin>10</xmin></bndbox><id>4</id>"
        "<name>小狗</name></object><size><height>50</height><width>100</width></size><filename>a.jpg</filename></annotation>"
    ).encode(),
    "padding": ("\n " + CLEAN.replace(">", ">\r\n\t ")).encode(),
    "comments": ("<!-- <x> -->" + CLEAN.replace(">10<", "><!-- checked -->10<")).encode(),
    "long comment": (f"<!-- {'licence ' * 20_000} -->" + CLEAN).encode(),
    "long meta": CLEAN.replace("annotation>", "annotations>")
    .replace("<size>", f"<meta>{'x' * 99_000}</meta><size>")
    .encode(),
    "cdata": CLEAN.replace("小狗", "<![CDATA[小狗]]>").encode(),
    "capitals": CLEAN.replace("object", "Object").replace("xmin", "XMin").encode(),
    "bom": CLEAN.encode("utf-8-sig"),
    "gbk": ('<?xml version="1.0" encoding="GBK"?>' + CLEAN).encode("gbk"),
    "utf-16": ('<?xml version="1.0" encoding="UTF-16"?>' + CLEAN).encode("utf-16"),
    "owner and part": CLEAN.replace("<size>", "<owner><name>x</name></owner><size>")
    .replace("<object>", "<object>" + voc_object(*DOG).replace("object", "part"))
    .encode(),
    "whole floats": CLEAN.replace("0<", "0.0<").encode(),
}


@pytest.mark.parametrize("variant", SAME_AS_CLEAN)
def test_a_variant_reads_as_the_clean_file(source, variant):
    source.image("a.jpg")
    source.write("a.xml", SAME_AS_CLEAN[variant])
    result = source.convert()
    notes = {"unused-labels": 1} if "part" in variant else {}
    assert (result.boxes, result.codes) == ({"a.jpg": [("小狗", *CAT_OUT[1:])]}, notes)


@pytest.mark.parametrize("declaration", ["", '<?xml version="1.0" encoding="utf-8"?>'])
def test_bytes_of_another_encoding_name_the_file_and_the_flag(source, declaration):
    source.image("a.jpg")
    source.write("a.xml", (declaration + CLEAN).encode("gbk"))
    message = source.rejection("wrong-encoding")
    assert message.startswith("a.xml")
    assert "--encoding" in message
    assert source.convert(encoding="gbk").boxes["a.jpg"][0][0] == "小狗"


def test_fractions_are_kept_and_flags_have_defaults(source):
    flagged = "<pose>Left</pose><truncated>true</truncated><difficult> 1 </difficult>"
    vague = "<pose/><truncated>Unspecified</truncated><difficult>Unspecified</difficult>"
    source.pair("a", [("cat", 12.5, 10, 50, 40), voc_object(*CAT, extra=flagged), voc_object(*DOG, extra=vague)])
    record = source.convert().records["a.jpg"]
    assert record["image/object/bbox/xmin"][0] == 0.125
    assert record["image/object/view"] == [b"Unspecified", b"Left", b"Unspecified"]
    assert record["image/object/truncated"] == record["image/object/difficult"] == [0, 1, 0]
    assert record["image/object/area"] == pytest.approx([37.5 * 30, 40 * 30, 30 * 20])


@pytest.mark.parametrize(
    ("xml", "code", "words"),
    [
        (CLEAN[:-9], "malformed-annotation", "a.xml:3: is not well-formed XML"),
        ("", "malformed-annotation", "a.xml: is empty"),
        ("\0" * 99, "malformed-annotation", "a.xml"),
        (CLEAN.replace("小狗", "cat & dog"), "malformed-annotation", "a.xml:2"),
        (voc("a.jpg", [CAT, ("cat", 1, 2, 3)]), "unreadable-box", "a.xml:3: ymax is missing"),
        (voc("a.jpg", [CAT, ("cat", "", 2, 3, 4)]), "unreadable-box", "xmin is missing"),
        (voc("a.jpg", [CAT, ("cat", 1, "NaN", 3, 4)]), "unreadable-box", "ymin is nan"),
        (voc("a.jpg", [CAT, ("cat", 1, 2, "3px", 4)]), "unreadable-box", "xmax is '3px'"),
        (voc("a.jpg", [CAT, (" ", 1, 2, 3, 4)]), "unreadable-box", "no class name"),
        (voc("a.jpg", [CAT, "<object><name>x</name><polygon/></object>"]), "unreadable-box", "no <bndbox>"),
        (
            voc("a.jpg", [CAT, "<object><name>x</name><robndbox><cx>1</cx></robndbox></object>"]),
            "unreadable-box",
            "a.xml:3",
        ),
        (
            voc(
                "a.jpg",
                [
                    voc_object(
                        *CAT,
                        extra="<attributes><attribute><name>rotation</name><value>30</value></attribute></attributes>",
                    )
                ],
            ),
            "rotated-box",
            "rotated by 30",
        ),
    ],
)
def test_an_unreadable_annotation_rejects_its_whole_image(source, xml, code, words):
    source.image("a.jpg")
    source.write("a.xml", xml)
    assert words in source.rejection(code)


def test_the_only_annotation_is_reported_even_when_nothing_shows_its_format(source):
    source.image("a.jpg")
    source.write("a.xml", "")
    assert source.fail().codes == {"malformed-annotation": 1}


def test_an_annotation_past_the_limit_names_the_flag(source):
    source.image("a.jpg")
    with source.write("a.xml", CLEAN).open("r+b") as file:
        file.truncate((64 << 20) + 1)
    assert "is larger than 64MiB. Left out. --max-annotation-size" in source.rejection("annotation-too-large")


def turned(width, height, radians):
    return f"<robndbox><cx>30</cx><cy>25</cy><w>{width}</w><h>{height}</h><angle>{radians}</angle></robndbox>"


def test_each_shape_gives_its_box(source):
    shapes = [
        "<polygon><x1>10</x1><y1>20</y1><x2>50</x2><y2>10</y2><x3>30</x3><y3>40</y3></polygon>",
        "<polygon>"
        + "".join(f"<pt><x>{x}</x><y>{y}</y></pt>" for x, y in ((10, 20), (50, 10), (30, 40)))
        + "</polygon>",
        "<points>10,20;50,10;30,40</points>",
        "<ellipse><cx>30</cx><cy>25</cy><rx>20</rx><ry>15</ry></ellipse>",
        turned(40, 30, 0),
        turned(30, 40, 1.570796),
        turned(40, 30, 3.141593),
        "<rotation>270</rotation><bndbox><xmin>15</xmin><ymin>5</ymin><xmax>45</xmax><ymax>45</ymax></bndbox>",
    ]
    deleted = f"<object><name>gone</name><deleted>1</deleted>{shapes[1]}</object>"
    source.pair("a", [*(f"<object><name>{n}</name>{shape}</object>" for n, shape in enumerate(shapes)), deleted])
    result = source.convert()
    assert result.boxes["a.jpg"] == [(str(n), *CAT_OUT[1:]) for n in range(len(shapes))]
    assert (result.codes, result.box_counts) == (
        {"polygon-box": 4, "ignored-shape": 1, "unused-labels": 1},
        (8, 8, 0, 0),
    )


def test_radians_that_are_no_right_angle_are_a_rotated_box(source):
    source.pair("a", [f"<object><name>cat</name>{turned(40, 30, 0.5)}</object>"])
    assert "rotated by 28.6" in source.rejection("rotated-box")


def test_attributes_that_are_set_get_one_note(source):
    for stem in "ab":
        source.pair(stem, [voc_object(*CAT, extra="<occluded>0</occluded><colour>red</colour><id>4</id>")])
    assert "attributes: 'colour'." in source.convert().message("unused-labels")


def test_other_xml_among_the_annotations_gets_a_note(source):
    source.pair("a")
    source.write("pom.xml", "<project/>")
    assert source.convert().message("unread-file").startswith("pom.xml: ")


def test_a_class_name_past_the_limit_gets_a_short_message(source):
    source.pair("a", [("x" * 1001, *CAT[1:])])
    message = source.rejection("unreadable-box")
    assert "has 1,001 characters" in message
    assert len(message) < 200
