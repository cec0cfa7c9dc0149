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
    assert (result.boxes, result.codes) == ({"a.jpg": [("小狗", *CAT_OUT[1:])]}, {})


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
            "rotated-box",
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
