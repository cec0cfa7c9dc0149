"""The annotation formats, one file each."""

from transforms.formats import (
    class_folders,
    coco,
    createml,
    csv_table,
    cvat,
    dota,
    kitti,
    label_studio,
    label_table,
    labelme,
    masks,
    text_files,
    text_list,
    text_names,
    via,
    voc,
    yolo,
)
from transforms.formats.outlines import as_outlines
from transforms.formats.records import formats as records

# In order of precedence, for a folder that holds several.
DETECTION_FORMATS = (
    voc.FORMAT,
    cvat.FORMAT,
    coco.FORMAT,
    yolo.FORMAT,
    csv_table.FORMAT,
    labelme.FORMAT,
    label_studio.FORMAT,
    via.FORMAT,
    createml.FORMAT,
    dota.FORMAT,
    kitti.FORMAT,
    records.DETECTION,
)
OUTLINE_FORMATS = (
    as_outlines(voc.FORMAT, voc.SHAPE_TAG),
    as_outlines(cvat.FORMAT),
    as_outlines(coco.FORMAT),
    as_outlines(dota.FORMAT),  # YOLO would take its files.
    as_outlines(yolo.FORMAT),
    as_outlines(labelme.FORMAT),
    as_outlines(label_studio.FORMAT),
    as_outlines(via.FORMAT),
)
SEGMENTATION_FORMATS = (masks.FORMAT, *OUTLINE_FORMATS, records.SEGMENTATION)
CLASSIFICATION_FORMATS = (
    label_table.CLASS_FORMAT,
    class_folders.FORMAT,
    labelme.CLASS_FORMAT,
    label_studio.CLASS_FORMAT,
    records.CLASSIFICATION,
)
TEXT_FORMATS = (text_files.FORMAT, text_list.FORMAT, label_table.TEXT_FORMAT, text_names.FORMAT, records.TEXT)
