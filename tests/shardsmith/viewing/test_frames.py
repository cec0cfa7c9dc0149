import shardsmith
from tests.viewed import SCRIPT


def rows(frame):
    return [tuple(row) for row in frame.itertuples(index=False)]


def test_the_tables_hold_the_reports_numbers(troubled):
    tables = shardsmith.dataframes(troubled)
    assert rows(tables["accounting"]) == [("images", 5, 4, 1, 0), ("boxes", 6, 4, 1, 1)]
    assert rows(tables["classes"][["id", "name", "split", "images", "count", "share"]]) == [
        (1, SCRIPT, "train", 1, 1, 1 / 3),
        (2, "cat", "train", 2, 2, 2 / 3),
        (1, SCRIPT, "val", 0, 0, 0),
        (2, "cat", "val", 1, 1, 1),
    ]
    assert rows(tables["image_sizes"]) == [("train", 100, 50, 3), ("val", 100, 50, 1)]
    assert rows(tables["findings"])[1] == ("repair", "clipped-box", 1, "Clipped to the image.")
    assert tables["shards"]["bytes"].sum() == sum(path.stat().st_size for path in troubled.glob("*.tfrecord"))


def test_a_box_on_the_edge_of_a_bin_falls_into_the_upper(source):
    for left in range(12):
        source.pair(str(left), [("cat", left, 3, left + 32, 35), ("cat", left, 1, left + 6, 3)])
    tables = shardsmith.dataframes(source.convert(shards=2).output)
    assert rows(tables["box_sizes"].query("count > 0")) == [("train", 0, 4, 12), ("train", 32, 48, 12)]
    assert rows(tables["box_aspects"].query("count > 0")) == [("train", 0.9, 1.1, 12), ("train", 3, 5, 12)]
    assert rows(tables["boxes_per_image"]) == [("train", 2, 3, 12)]


def test_many_image_sizes_are_kept_only_in_bins_whoever_counted_them(source):
    for width in range(100, 130):
        source.pair(str(width), size=(width, 50), real_size=(width, 50))
    first, second = (source.convert(shards=shards).manifest["splits"]["train"]["statistics"] for shards in (1, 7))
    assert first == second
    tables = shardsmith.dataframes(source.output)
    assert "image_sizes" not in tables
    assert rows(tables["image_widths"]) == [("train", 96, 112, 12), ("train", 112, 128, 16), ("train", 128, 160, 2)]


def test_text_lengths_and_class_weights_are_tables(every_kind):
    lengths = shardsmith.dataframes(every_kind("ctc"))["text_lengths"]
    assert dict(zip(lengths["low"], lengths["count"], strict=True)) == {1: 3, 2: 2, 3: 3, 4: 2}
    weights = shardsmith.dataframes(every_kind("segmentation"))["class_weights"]
    assert (
        weights["median_frequency"].astype("float32") == shardsmith.Reader(every_kind("segmentation")).class_weights()
    ).all()
