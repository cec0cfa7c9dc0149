"""Classification records, as Model Garden reads them."""

from typing import Any

from shardsmith.labels.features import Features
from shardsmith.statistics import Statistics
from shardsmith.text import LONGEST_CLASS_NAME, canonical, printable, shortened
from transforms.discovery.label_search import LABEL_MAP, LabelSearch
from transforms.formats import CLASSIFICATION_FORMATS
from transforms.formats.records.record import SourceDataset
from transforms.images.checking import CheckedImage
from transforms.images.storing import store
from transforms.kinds.kind import Encoded, Encoding, Kind, image_features
from transforms.model.captions import Caption, only_caption
from transforms.model.examples import Example
from transforms.model.findings import Code, Finding, Rejected


class Classification(Kind):
    name = "classification"
    unit = "images"
    search = LabelSearch(
        CLASSIFICATION_FORMATS,
        in_any_text=r'["<](?:labels?|class(?:_?(?:name|id))?|category(?:_id)?|choices)[">]',
        in_rows=r"\A\s*\S+\s*\Z",
        class_file=LABEL_MAP,
        labels_whole_images=True,
    )

    @staticmethod
    def options_of(dataset: SourceDataset) -> dict[str, Any]:
        return {"layout": dataset.layout}

    def merge(self, labels: list[Caption], findings: list[Finding], counts: Statistics) -> Caption | None:
        if not labels:
            return None
        renames = self.classes.renames
        stated = [canonical(caption.text) for caption in labels]
        counts["--rename"].update(renames.keys() & stated)
        caption = only_caption(
            [c._replace(text=renames.get(name, name)) for c, name in zip(labels, stated, strict=True)]
        )
        if len(caption.text) > LONGEST_CLASS_NAME:
            seen = f"the class {shortened(caption.text, 40)!r} has over {LONGEST_CLASS_NAME:,} characters"
            raise Rejected(caption.finding(Code.UNUSABLE_LABEL, seen))
        if not caption.text or printable(caption.text) != caption.text:
            raise Rejected(caption.finding(Code.UNUSABLE_LABEL, f"the class {caption.text!r} is empty or is not text"))
        if unwanted := self.classes.dropped & {caption.text, *stated}:
            counts["--drop-class"].update(unwanted)
            findings.append(caption.finding(Code.SKIPPED_LABEL, f"is of the dropped class {caption.text!r}"))
            return None
        return caption

    def class_names(self, label: Caption) -> list[str]:
        return [label.text]

    def encode(self, example: Example, picture: CheckedImage, encoding: Encoding) -> Encoded:
        image = store(picture, self.images.exif == "upright", self.images, encoding.findings)
        label = [encoding.class_ids[example.label.text]]
        features: Features = {
            **image_features(example, image),
            "image/class/label": label,
            "image/class/text": [example.label.text.encode()],
            "label": label,
            "image_raw": [image.data],
        }
        return Encoded(features, image, detail=example.label.text, findings=encoding.findings)

    def classes_in(self, encoded: Encoded) -> list[str]:
        return [encoded.detail]
