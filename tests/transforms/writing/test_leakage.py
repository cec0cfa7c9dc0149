from tests.datasets import advised, voc


def test_equal_bytes_in_two_splits_are_written_and_reported(source):
    source.write("val/b.jpg", source.pair("train/a"))
    source.write("train/c.jpg", source.pair("train/d"))
    source.write("val/b.xml", voc("b.jpg"))
    source.write("train/c.xml", voc("c.jpg"))
    result = source.convert()
    assert result.splits == {"train": ["train/a.jpg", "train/c.jpg", "train/d.jpg"], "val": ["val/b.jpg"]}
    assert "train/a.jpg: is in train, and is the same as val/b.jpg (val)" in result.message("leakage-same-bytes")


def test_frames_of_one_video_in_two_splits_are_a_note(source):
    for stem in ("train/street_frame_001", "val/street_frame_002", "val/park_frame_001", "train/cat_1", "val/cat_2"):
        source.pair(stem)
    result = source.convert()
    assert result.images == (5, 5, 0, 0)
    (finding,) = result.findings("video-across-splits")
    assert (finding["level"], finding["path"]) == ("note", "train/street_frame_001.jpg")


def test_roboflows_copies_in_two_splits_are_a_note_whose_advice_keeps_them_together(source):
    for original in range(8):
        for copy, split in enumerate(("train", "train", "valid" if original else "train")):
            source.pair(f"{split}/img.{original}_jpg.rf.{original:016x}{copy:016x}")
    findings = source.convert().findings("augmented-across-splits")
    assert [len(finding["members"]) for finding in findings] == [3] * 7
    result = source.convert(split="train=0.5,val=0.5", **advised(findings[0]["message"], "group-by"))
    train, val = ({name.split("/")[1][:5] for name in names} for names in result.splits.values())
    assert (train & val, result.codes) == (set(), {})
