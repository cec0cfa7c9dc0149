"""The keys of a detection record's masks, keypoints and rotated boxes, which `--include` adds."""

from shardsmith.labels.schemas import Field

MASK = "image/object/mask"
KEYPOINT_X, KEYPOINT_Y = "image/object/keypoint/x", "image/object/keypoint/y"
KEYPOINT_VISIBILITY = "image/object/keypoint/visibility"
# The number of each box's points whose visibility is not 0.
KEYPOINT_COUNT = "image/object/keypoint/num"
KEYPOINT_NAME = "image/object/keypoint/text"
CORNER_X, CORNER_Y = "image/object/rbox/x", "image/object/rbox/y"

# By the value of `--include`, in the order of a record.
INCLUDED_FIELDS = {
    "masks": (Field(MASK, "bytes", per="box", is_picture=True, channels=1),),
    "keypoints": (
        Field(KEYPOINT_X, "float", per="keypoint"),
        Field(KEYPOINT_Y, "float", per="keypoint"),
        Field(KEYPOINT_VISIBILITY, "int64", per="keypoint"),
        Field(KEYPOINT_COUNT, "int64", per="box"),
        Field(KEYPOINT_NAME, "bytes", per="keypoint"),
    ),
    "rotated": (Field(CORNER_X, "float", per="corner"), Field(CORNER_Y, "float", per="corner")),
}
