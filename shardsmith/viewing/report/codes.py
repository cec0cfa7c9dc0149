"""What the report must know of the findings' codes. A code that is not named here is shown as one to judge."""

LISTED_TWICE, SAME_BYTES = "leakage-listed-twice", "leakage-same-bytes"
NEAR_ACROSS, NEAR_WITHIN = "leakage-near-duplicates", "near-duplicates"
AUGMENTED, GROUPED, VIDEO = "augmented-across-splits", "group-across-splits", "video-across-splits"
SHRUNK = "shrunk-image"

# Each of their findings is about several images.
OF_GROUPS = {SAME_BYTES, NEAR_ACROSS, NEAR_WITHIN, AUGMENTED, GROUPED}
# The notes that are about an image that was written, as every repair is.
OF_WRITTEN_IMAGES = OF_GROUPS | {
    LISTED_TWICE, VIDEO, "stale-filename", "unmatched-filename", "inexact-filename", "embedded-image",
    "merged-annotations", "repeated-image", "several-annotations", "negative-image", "wrong-extension",
    "ignored-shape", "tiny-box", "box-in-no-tile", "skipped-label", "no-class", "ungrouped-image", "moved-image",
}  # fmt: skip
SKIPS = {"unlabelled-image", "unlisted-image", "merged-copy", "skipped-by-step", "sampled-split"}
# The box that they name is not in the record.
OF_DROPPED_BOXES = {"empty-box", "skipped-label", "box-in-no-tile"}
# The annotation's pixels may not be those of the stored image.
OF_OTHER_PIXELS = {SHRUNK, "size-differs", "exif-applied"}
# They are about a mask's file, whose name may have a suffix that its image's lacks.
OF_MASK_FILES = {"stray-pixels", "near-colours", "alpha-mask"}
# They leave every label as it was, and ask for nothing.
ROUTINE = {
    SHRUNK, "converted-image", "renamed-image", "exif-removed", "wrong-extension", "unpacked-archive",
    "many-small-shards", "renumbered-images", "missing-size",
}  # fmt: skip
# A check of their own speaks for them.
CHECKED_APART = OF_GROUPS | SKIPS | {LISTED_TWICE, VIDEO, "similar-classes", "class-not-in-train"}
