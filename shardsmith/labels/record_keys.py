"""The keys under which tools store an image and its label in a record. Ours come first in each list."""

IMAGE = ("image/encoded", "image_raw", "image", "img_raw", "img", "image_bytes", "image/data", "encoded")
NAME = ("image/filename", "filename", "file_name", "image_name", "image/name", "image/path", "path")
WIDTH = ("image/width", "width", "w", "img_width", "image_width")
HEIGHT = ("image/height", "height", "h", "img_height", "image_height")
CHANNELS = ("image/channels", "image/depth", "channels", "depth", "c")
# They say nothing that the image itself does not.
DERIVED = ("image/format", "format", "image/colorspace", "image/key/sha256")

CORNERS = tuple(f"image/object/bbox/{corner}" for corner in ("xmin", "ymin", "xmax", "ymax"))
# Four numbers a box: ymin, xmin, ymax, xmax.
TFDS_BOXES = "objects/bbox"

MASK = ("image/segmentation/class/encoded", "segmentation_mask", "segmentation_label", "mask_raw", "mask", "image/mask")
MASK_FORMAT = "image/segmentation/class/format"

CLASS_IDS = ("image/class/label", "label", "class", "target", "image/label", "class_id")
# Two of ImageNet's synsets have the same text.
CLASS_NAMES = ("image/class/synset", "image/class/text", "label", "class", "class_name", "label_text")

TEXTS = ("image/text", "text/string", "text", "transcription", "image/transcript", "label")
CHARACTER_IDS = ("image/unpadded_class", "image/labels", "label", "labels")
PADDED_IDS = "image/class"
