"""The annotation formats, one file each."""

from transforms.formats import (
    class_folders,
    coco,
    csv_table,
    cvat,
    label_table,
    masks,
    text_files,
    text_list,
    text_names,
    voc,
    yolo,
)

# In order of precedence, for a folder that holds several.
DETECTION_FORMATS = (voc.FORMAT, cvat.FORMAT, coco.FORMAT, yolo.FORMAT, csv_table.FORMAT)
SEGMENTATION_FORMATS = (masks.FORMAT,)
CLASSIFICATION_FORMATS = (label_table.CLASS_FORMAT, class_folders.FORMAT)
TEXT_FORMATS = (text_files.FORMAT, text_list.FORMAT, label_table.TEXT_FORMAT, text_names.FORMAT)
