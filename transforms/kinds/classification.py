"""Classification records, as Model Garden reads them."""

from dataclasses import dataclass
from typing import Any, Self

from shardsmith.labels.features import Features
from shardsmith.statistics import Statistics
from shardsmith.text import LONGEST_CLASS_NAME, canonical, printable, shortened
from transforms.config.settings import Settings
from transforms.discovery.label_search import LABEL_MAP, LabelSearch
from transforms.formats import CLASSIFICATION_FORMATS, row_labels
from transforms.formats.records.record import SourceDataset
from transforms.images.checking import CheckedImage
from transforms.images.storing import store
from transforms.kinds.kind import Encoded, Encoding, Kind, image_features
from transforms.kinds.usage import Usage
from transforms.model.captions import Caption, only_caption
from transforms.model.examples import Example
from transforms.model.findings import Code, Finding, Rejected

_Label = Caption | tuple[Caption, ...]


@dataclass(frozen=True)
class Classification(Kind):
    """An example's label is a `Caption`, or under --multi-label a tuple of them, which may be empty."""

    name = "classification"
    usage = Usage(
        "one class an image, or several",
        "a folder for each class, or images with a table of labels",
        "flowers --max-side 512",
        ("label_map", "multi_label", "max_side"),
    )
    unit = "images"
    row_label = row_labels.CLASSES
    search = LabelSearch(
        CLASSIFICATION_FORMATS,
        in_any_text=r'["<](?:labels?|class(?:_?(?:name|id))?|category(?:_id)?|choices)[">]',
        in_rows=r"\A\s*\S+\s*\Z",
        class_file=LABEL_MAP,
        labels_whole_images=True,
    )

    multi_label: bool = False

    @classmethod
    def of(cls, settings: Settings) -> Self:
        return cls(settings.images, settings.classes, settings.formats.multi_label)

    @staticmethod
    def options_of(dataset: SourceDataset) -> dict[str, Any]:
        return {"layout": dataset.layout, "multi_label": bool(dataset.parameters.get("multi_label"))}

    @property
    def parameters(self) -> dict[str, Any]:
        return {"multi_label": True} if self.multi_label else {}

    def merge(self, labels: list[_Label], findings: list[Finding], counts: Statistics) -> _Label | None:
        if not (captions := [caption for label in labels for caption in _captions(label)]):
            return None
        renames = self.classes.renames
        stated = [canonical(caption.text) for caption in captions]
        counts["--rename"].update(renames.keys() & stated)
        renamed = [c._replace(text=renames.get(name, name)) for c, name in zip(captions, stated, strict=True)]
        if self.multi_label:
            return self._merge_several(renamed, stated, findings, counts)
        caption = _checked(only_caption(renamed, " (--multi-label keeps both)"))
        if unwanted := self.classes.dropped & {caption.text, *stated}:
            counts["--drop-class"].update(unwanted)
            findings.append(caption.finding(Code.SKIPPED_LABEL, f"is of the dropped class {caption.text!r}"))
            return None
        return caption

    def _merge_several(
        self, renamed: list[Caption], stated: list[str], findings: list[Finding], counts: Statistics
    ) -> tuple[Caption, ...]:
        if not any(stated):
            findings.append(renamed[0].finding(Code.NO_CLASS, "gives its image no class"))
        kept: dict[str, Caption] = {}
        for caption, name in zip(renamed, stated, strict=True):
            if unwanted := self.classes.dropped & {caption.text, name}:
                counts["--drop-class"].update(unwanted)
                findings.append(caption.finding(Code.SKIPPED_LABEL, f"has the dropped class {caption.text!r}"))
            elif name:
                kept.setdefault(caption.text, _checked(caption))
        return tuple(kept[name] for name in sorted(kept))

    def check_label(self, label: Any, findings: list[Finding]) -> Any:
        for caption in _captions(label) if self.multi_label else [label]:
            _checked(caption)
        return label

    def class_names(self, label: Any) -> list[str]:
        # A step of the user's own may give one caption, or the same twice.
        captions = _captions(label) if self.multi_label else [label]
        return list(dict.fromkeys(caption.text for caption in captions))

    def encode(self, example: Example, picture: CheckedImage, encoding: Encoding) -> Encoded:
        image = store(picture, self.images.exif == "upright", self.images, encoding.findings)
        names = sorted(self.class_names(example.label), key=encoding.class_ids.__getitem__)
        ids = [encoding.class_ids[name] for name in names]
        features: Features = {
            **image_features(example, image),
            "image/class/label": ids,
            "image/class/text": [name.encode() for name in names],
            "label": ids,
            "image_raw": [image.data],
        }
        return Encoded(features, image, detail=names, findings=encoding.findings)

    def classes_in(self, encoded: Encoded) -> list[str]:
        return list(encoded.detail)


def _captions(label: _Label) -> tuple[Caption, ...]:
    return (label,) if isinstance(label, Caption) else label


def _checked(caption: Caption) -> Caption:
    """Raises `Rejected` unless the caption can be the name of a class."""
    if len(caption.text) > LONGEST_CLASS_NAME:
        seen = f"the class {shortened(caption.text, 40)!r} has over {LONGEST_CLASS_NAME:,} characters"
        raise Rejected(caption.finding(Code.UNUSABLE_LABEL, seen))
    if not caption.text.strip() or printable(caption.text) != caption.text:
        raise Rejected(caption.finding(Code.UNUSABLE_LABEL, f"the class {caption.text!r} is empty or is not text"))
    return caption
