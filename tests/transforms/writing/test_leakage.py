from tests.datasets import voc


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
