"""The annotation formats, one file each."""

from transforms.formats import coco, csv_table, cvat, voc, yolo

# In order of precedence, for a folder that holds several.
DETECTION_FORMATS = (voc.FORMAT, cvat.FORMAT, coco.FORMAT, yolo.FORMAT, csv_table.FORMAT)
