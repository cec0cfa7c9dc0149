import pytest

from tests.datasets import CAT_OUT, DOG_OUT, advised, pictures

IMAGES = pictures("p1.jpg", "p2.jpg")
BOXES = {"p1.jpg": [CAT_OUT], "p2.jpg": [DOG_OUT]}
CORNERS, SIZES, CENTRES = ("10,10,50,40", "60,5,90,25"), ("10,10,40,30", "60,5,30,20"), ("30,25,40,30", "75,15,30,20")


def table(header, numbers, form="{name}.jpg,{label},{box}"):
    rows = (form.format(name=n, label=c, box=b) for n, c, b in zip(("p1", "p2"), ("cat", "dog"), numbers, strict=True))
    return "\n".join(filter(None, [header, *rows]))


SETTLED = {
    "own name and class": table("shot,animal,xmin,ymin,xmax,ymax", CORNERS),
    "spaces": table("shot,animal,xmin,ymin,xmax,ymax", CORNERS).replace(",", " "),
    "from x0": table("image,class,x0,y0,x1,y1", CORNERS),
    "left and top": table("image,class,left,top,width,height", SIZES),
    "the image's size too": table("image,width,height,class,xmin,ymin,w,h", SIZES, "{name},100,50,{label},{box}"),
    "centre": table("image,class,x_center,y_center,width,height", CENTRES),
    "as a centre it would lie outside": table("image,class,x,y,width,height", SIZES),
    "one cell, which only fits as a size": table("image_id,label,bbox", SIZES, '{name},{label},"[{box}]"'),
    "four corners": table("image,class,x1,y1,x2,y2,x3,y3,x4,y4", ("10,10,50,10,50,40,10,40", "60,9,70,5,90,20,80,25")),
}


@pytest.mark.parametrize("name", SETTLED)
def test_the_header_or_the_values_settle_the_layout(source, name):
    assert source.fill(IMAGES | {"boxes.csv": SETTLED[name]}).convert().boxes == BOXES


def test_json_records_are_a_table(source):
    records = [
        {"shot": "p1.jpg", "animal": "cat", "box": [10, 10, 40, 30]},
        {"shot": "p2.jpg", "animal": "dog", "box": [60, 5, 30, 20]},
    ]
    assert source.fill(IMAGES | {"boxes.json": records}).convert().boxes == BOXES


@pytest.mark.parametrize(
    ("content", "box_format"),
    [
        (table("image,class,x,y,w,h", CENTRES), "cxcywh"),
        (table("", CORNERS, "{name}.jpg,{box},{label}"), "xyxy"),
        (table("image,class,bbox", CORNERS, '{name},{label},"({box})"'), "xyxy"),
    ],
)
def test_where_two_readings_remain_box_format_chooses(source, content, box_format):
    message = source.fill(IMAGES | {"boxes.csv": content}).refusal()
    assert message.startswith("boxes.csv: holds boxes")
    assert f"--box-format {box_format} for" in message
    assert "--box-format xywh for" in message
    assert source.convert(box_format=box_format).boxes == BOXES


def test_columns_of_unknown_names_are_asked_for(source):
    message = source.fill(IMAGES | {"boxes.csv": table("shot,animal,links,oben,rechts,unten", CORNERS)}).refusal()
    assert source.convert(**advised(message, "column")).boxes == BOXES


def test_named_columns_may_hold_a_size(source):
    source.fill(IMAGES | {"boxes.csv": table("shot,animal,links,oben,breite,hoehe", SIZES)})
    assert source.convert(column="bbox=links", box_format="xywh").boxes == BOXES


def test_several_columns_that_may_be_the_class_are_listed(source):
    content = table("image,label,category,xmin,ymin,xmax,ymax", CORNERS, "{name}.jpg,{label},pet,{box}")
    message = source.fill(IMAGES | {"boxes.csv": content}).refusal()
    assert "label ('cat'), category ('pet')" in message
    assert source.convert(**advised(message, "column")).boxes == BOXES


def test_boxes_with_no_class_take_class_name(source):
    source.fill(IMAGES | {"train.csv": table("image_id,bbox,source", SIZES, '{name},"[{box}]",farm') + "\np2,[],farm"})
    assert "the class 'object', which --class-name changes" in source.convert().message("inferred-columns")
    assert source.convert(class_name="head").boxes == {
        "p1.jpg": [("head", *CAT_OUT[1:])],
        "p2.jpg": [("head", *DOG_OUT[1:])],
    }


def test_a_second_table_with_its_own_titles_adds_its_images(source):
    source.fill(IMAGES | {"train.csv": "filename,class,xmin,ymin,xmax,ymax\np1.jpg,cat,10,10,50,40"})
    result = source.fill({"val.csv": "shot,animal,left,top,width,height\np2,dog,60,5,30,20"}).convert()
    assert (result.boxes, result.splits) == (BOXES, {"train": ["p1.jpg"], "val": ["p2.jpg"]})


def test_a_table_that_names_no_image_is_a_note_unless_it_is_a_splits(source):
    content = SETTLED["from x0"].replace("x0,y0,x1,y1", "xmin,ymin,xmax,ymax")
    result = source.fill(IMAGES | {"boxes.csv": content, "other.csv": content.replace("\np", "\nq")}).convert()
    assert (result.boxes, result.findings("unread-file")[0]["path"]) == (BOXES, "other.csv")
    (source / "other.csv").rename(source / "val.csv")
    assert source.fail().codes["missing-image"] == 2


def test_a_flag_for_tables_with_no_table_gets_a_note(source):
    source.pair("a")
    assert "--box-format is for tables" in source.convert(box_format="xywh").message("unused-option")
