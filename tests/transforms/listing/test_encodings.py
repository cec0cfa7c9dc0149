import pytest

from tests.datasets import voc
from transforms.listing.encodings import UTF_8, encoding_of


@pytest.mark.parametrize(
    ("text", "saved_as", "given", "expected"),
    [
        ("小狗", "utf-8", "gbk", UTF_8),
        ("小狗", "gbk", "gbk", "gbk"),
        ("猫", "gbk", "gbk", "gbk"),
        ("é", "utf-8-sig", "gbk", UTF_8),
        ("café", "utf-8", "cp1252", UTF_8),
        ("café", "cp1252", "cp1252", "cp1252"),
        ("cat", "utf-8", "utf-16", UTF_8),
        ("cat", "utf-16-le", "utf-16-le", "utf-16-le"),
        ("犬", "iso2022_jp", "iso2022_jp", "iso2022_jp"),
    ],
)
def test_the_named_encoding_holds_for_all_but_plain_utf_8(text, saved_as, given, expected):
    assert encoding_of([b"", f"a,{text}\n".encode(saved_as)], given) == expected


def test_the_advice_gives_the_right_classes_in_a_folder_of_mixed_encodings(source):
    for stem, encoding in (("a", "utf-8"), ("b", "gbk")):
        source.fill({f"{stem}.jpg": None, f"{stem}.xml": voc(f"{stem}.jpg", [("小狗", 1, 1, 9, 9)]).encode(encoding)})
    assert "--encoding gbk" in source.fail().message("wrong-encoding")
    assert source.convert(encoding="gbk").summary.splits["train"].by_class == {"小狗": 2}
