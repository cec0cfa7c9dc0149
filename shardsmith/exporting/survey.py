"""A first pass over another tool's records, which learns what a manifest would have said of them."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence

from shardsmith import storage
from shardsmith.errors import DataError, UsageError
from shardsmith.exporting import loose_files
from shardsmith.exporting.fields import Fields, picture_in
from shardsmith.exporting.labels import LABEL_READERS, Vocabulary
from shardsmith.exporting.model import BadRecord, Description, Labels
from shardsmith.exporting.notes import Change, Notes
from shardsmith.exporting.source import Source, naming_record, records_in
from shardsmith.labels import object_keys, record_keys
from shardsmith.labels.charset import read_charset
from shardsmith.labels.keypoints import KeypointSet
from shardsmith.labels.kind import LabelForm
from shardsmith.labels.kinds import KINDS, kind_of_label
from shardsmith.labels.label_map import LabelClass, class_name_fault, read_label_map, under_used_names
from shardsmith.text import canonical, printable, shortened

# A class as a record states it: an id and a text, either of which may be lacking.
_Stated = tuple[int | None, str]
_KEYS_SHOWN = 12


def loose_source(
    paths: Sequence[str], label_map: storage.StrPath | None, charset: storage.StrPath | None, notes: Notes
) -> Source:
    """Reads the files once, so that a fault in them stops the export before it writes anything."""
    splits = loose_files.files_by_split(paths)
    files = [file for own in splits.values() for file in own]
    kind = _kind(files, bool(charset))
    is_text, first_id = KINDS[kind].is_line, KINDS[kind].first_id
    if charset and is_text:
        known = read_charset(charset)
    elif label_map and not is_text:
        known = read_label_map(label_map, first_id)
    elif charset or label_map:
        raise UsageError(f"{paths[0]}: holds {kind} records. Leave out {'--charset' if charset else '--label-map'}.")
    else:
        known = loose_files.classes_beside(files, is_text, first_id)
    characters = {entry.id: entry.name for entry in reversed(known)} if is_text else {}
    survey, counts = _Survey(kind, characters), Counter[str]()
    for split, own in splits.items():
        for file in own:
            for number, record in enumerate(records_in(file, Notes())):
                with naming_record(file, number):
                    survey.add(record)
                counts[split] += 1
    classes, by_stated = _settled_classes(survey.stated, known, first_id, notes)
    description = Description(
        kind,
        known if is_text else classes,
        counts,
        tuple(shape for shape in object_keys.INCLUDED_FIELDS if shape in survey.shapes),
        KeypointSet(survey.keypoint_names),
        {"multi_label": survey.is_multi_label},
    )
    vocabulary = Vocabulary(lambda number, name: by_stated[number, name], characters)
    return Source(description, {split: splits[split] for split in counts}, vocabulary)


def _kind(files: Sequence[str], has_charset: bool) -> str:
    """That of the first record with a label."""
    keys: list[str] | None = None
    for file in files:
        for record in records_in(file, Notes()):
            keys = keys or sorted(record.features)
            if (kind := kind_of_label(record.features, has_charset)) and record.values("bytes", *record_keys.IMAGE):
                return kind
    if keys is None:
        raise DataError(f"{files[0]}: has no record. Write or copy the file again.")
    listed = ", ".join(shortened(key, 40) for key in keys[:_KEYS_SHOWN]) + ", ..." * (len(keys) > _KEYS_SHOWN)
    raise UsageError(
        printable(f"{files[0]}: no record has both an image and a label. Its keys are {listed or 'none'}. ")
        + "`shardsmith convert --images` joins records that have only names to their images."
    )


class _Survey:
    """Gathers the classes and the sorts of shape that records have."""

    def __init__(self, kind: str, characters: Mapping[int, str]) -> None:
        self._kind, self._vocabulary = kind, Vocabulary(self._class_of, characters)
        self.stated: set[_Stated] = set()
        self.shapes: set[str] = set()
        self.keypoint_names: tuple[str, ...] = ()
        self.is_multi_label = False

    def add(self, record: Fields) -> None:
        form = KINDS[self._kind].label_form
        if form is LabelForm.OBJECTS and (other := kind_of_label(record.features, False)) not in ("", self._kind):
            raise BadRecord(f"has the keys of {other}, among records of {self._kind}, and would pass for a negative")
        size = record.stated_size or picture_in(record, is_raw=False).size
        labels = LABEL_READERS[form](record, size, self._vocabulary)
        self.is_multi_label |= len(labels.classes) > 1
        self._add_shapes(record, labels)

    def _add_shapes(self, record: Fields, labels: Labels) -> None:
        for instance in labels.objects:
            has = {"masks": instance.mask, "keypoints": instance.keypoints, "rotated": instance.corners}
            self.shapes.update(shape for shape, value in has.items() if value)
        if count := labels.objects and len(labels.objects[0].keypoints):
            stated = record.labels(object_keys.KEYPOINT_NAME) or list(map(str, range(count))) * len(labels.objects)
            self.keypoint_names = self.keypoint_names or tuple(stated[:count])
            if tuple(stated) != self.keypoint_names * len(labels.objects) or count != len(self.keypoint_names):
                raise BadRecord("has other keypoints than the objects before it")

    def _class_of(self, number: int | None, name: str) -> LabelClass:
        if (number, name) not in self.stated:
            if not canonical(name) and (number is None or number < 0):
                raise BadRecord("has a label with no class")
            if fault := class_name_fault(name):
                raise BadRecord(f"has a class whose name {fault}")
            self.stated.add((number, name))
        return LabelClass(number or 0, name)


def _settled_classes(
    stated: Collection[_Stated], known: tuple[LabelClass, ...], first_id: int, notes: Notes
) -> tuple[tuple[LabelClass, ...], dict[_Stated, LabelClass]]:
    """All classes, and the one that each pair of an id and a text means. A record's own text overrules a label map."""
    texts = {(number, canonical(name)) for number, name in stated if canonical(name)}
    listed = {(entry.id, entry.name) for entry in under_used_names(known, {name for _, name in texts})}
    own = {(number, name) for number, name in texts if number is not None and number >= 0}
    names_by_id = dict(sorted(listed)) | dict(sorted(own))
    names = {pair: canonical(pair[1]) or names_by_id.get(pair[0] or 0, str(pair[0])) for pair in stated}
    unnamed = {(number, name) for (number, text), name in names.items() if number is not None and not canonical(text)}
    for number, name in sorted(unnamed - listed - own):
        notes.add(Change.UNNAMED_CLASS, name)
        own.add((number, name))
    pairs = listed | own
    ids = {name: number for number, name in pairs}
    if not len(pairs) == len(ids) == len(dict(pairs)):
        ids = {}
        notes.add(Change.CLASHING_IDS, count=len(set(names.values())))
    lacking = sorted(set(names.values()) - ids.keys())
    ids |= {name: number for number, name in enumerate(lacking, max(ids.values(), default=first_id - 1) + 1)}
    by_name = {name: LabelClass(number, name) for name, number in ids.items()}
    return tuple(sorted(by_name.values())), {pair: by_name[name] for pair, name in names.items()}
