"""Detection records, as the Object Detection API, Model Garden and EfficientDet read them."""

from shardsmith.example import Features
from shardsmith.statistics import Statistics
from transforms.drawings import Drawing
from transforms.elements import Example
from transforms.findings import Finding
from transforms.formats import DETECTION_FORMATS
from transforms.kinds.box_placement import place_boxes
from transforms.kinds.box_rules import clean_drawings
from transforms.kinds.kind import Encoded, Encoding, Kind, image_features
from transforms.options import Options
from transforms.pictures.judging import Picture, labelled_upright
from transforms.pictures.storing import store


class Detection(Kind):
    name = "detection"
    unit = "boxes"
    first_id = 1
    formats = DETECTION_FORMATS

    def merge(
        self, labels: list[Drawing], options: Options, findings: list[Finding], counts: Statistics
    ) -> tuple[Drawing, ...]:
        return clean_drawings(labels, options, findings, counts)

    def class_names(self, label: tuple[Drawing, ...]) -> list[str]:
        return [box.name for drawing in label for box in drawing.boxes]

    def count_boxes(self, label: tuple[Drawing, ...]) -> int:
        return len(label[0].boxes) if len(label) == 1 else len(self.class_names(label))

    def encode(self, example: Example, picture: Picture, encoding: Encoding) -> Encoded:
        options, findings = encoding.options, encoding.findings
        upright = labelled_upright((d.size for d in example.label if d.size and d.size[0]), picture, options)
        boxes = place_boxes(example.label, picture.path, picture.size(upright), options, findings)
        image = store(picture, upright, options, findings)
        pixels = image.size[0] * image.size[1]
        features: Features = {
            **image_features(example, image),
            "image/source_id": [b"%d" % encoding.source_id],
            "image/key/sha256": [image.sha256.encode()],
            "image/object/bbox/xmin": [box.xmin for box in boxes],
            "image/object/bbox/ymin": [box.ymin for box in boxes],
            "image/object/bbox/xmax": [box.xmax for box in boxes],
            "image/object/bbox/ymax": [box.ymax for box in boxes],
            "image/object/class/text": [box.name.encode() for box in boxes],
            "image/object/class/label": [encoding.class_ids[box.name] for box in boxes],
            "image/object/difficult": [int(box.difficult) for box in boxes],
            "image/object/truncated": [int(box.truncated) for box in boxes],
            "image/object/is_crowd": [int(box.crowd) for box in boxes],
            "image/object/view": [box.pose.encode() for box in boxes],
            "image/object/area": [box.area * pixels for box in boxes],
        }
        return Encoded(features, image, len(boxes))

    def measure(self, encoded: Encoded, statistics: Statistics) -> None:
        boxes, images = statistics["boxes_by_class"], statistics["images_by_class"]
        texts = encoded.features["image/object/class/text"]
        for text in set(texts):
            boxes[text.decode()] += texts.count(text)
            images[text.decode()] += 1
