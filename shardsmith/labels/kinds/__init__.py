"""The table of kinds, with one file for each. Nothing else in this package knows one kind from another."""

from collections.abc import Collection

from shardsmith.labels import record_keys as keys
from shardsmith.labels.features import Features
from shardsmith.labels.kind import Kind, Parameters
from shardsmith.labels.kinds.classification import Classification
from shardsmith.labels.kinds.ctc import Ctc
from shardsmith.labels.kinds.detection import Detection
from shardsmith.labels.kinds.fsns import Fsns
from shardsmith.labels.kinds.segmentation import Segmentation
from shardsmith.labels.kinds.unknown import NoImage, Unlabelled
from shardsmith.labels.schemas import Schema

# A record that has the keys of two kinds is of the earlier one.
KINDS: dict[str, Kind] = {kind.name: kind for kind in (Detection(), Segmentation(), Classification(), Fsns(), Ctc())}

# Only other tools' records are of these two.
UNLABELLED: Kind = Unlabelled()
NO_IMAGE: Kind = NoImage()


def kind_called(name: str) -> Kind:
    """The kind that a manifest, a schema or an inspection names."""
    return KINDS.get(name) or {kind.name: kind for kind in (UNLABELLED, NO_IMAGE)}[name]


def schema_called(kind: str, layout: str, parameters: Parameters | None = None) -> Schema:
    """The schema of one of the table's kinds, in a layout and with a manifest's parameters. Raises `KeyError`."""
    if (schema := KINDS[kind].schema(layout)) is None:
        raise KeyError(layout)
    return KINDS[kind].adapted(schema, parameters or {})


def image_keys() -> list[tuple[str, str, str]]:
    """Each set of keys under which some kind stores an image's bytes, height and width."""
    return list(dict.fromkeys(schema.image_keys for kind in KINDS.values() for schema in kind.schemas))


def kind_of_record(features: Features) -> Kind:
    """The kind that another tool's record most resembles, in any layout. It may be `UNLABELLED` or `NO_IMAGE`."""
    if not any(data in features for data, _, _ in image_keys()):
        return NO_IMAGE
    return max((UNLABELLED, *KINDS.values()), key=lambda kind: kind.resemblance(features))


def kind_of_label(present: Collection[str], has_charset: bool) -> str:
    """The name of the kind whose label another tool's record has, under any keys that we read. Empty for none."""
    # ImageNet's records have boxes beside their class, and no class for a box.
    if "image/class/synset" in present:
        return Classification.name
    # With a charset, a bare `label` is the ids of a text. So it is in the tutorials that call the height `h`.
    is_line = has_charset or "h" in present
    kinds = {
        Detection.name: (*keys.CORNERS, keys.TFDS_BOXES),
        Segmentation.name: keys.MASK,
        Fsns.name: (keys.PADDED_IDS,),
        Ctc.name: [key for key in (*keys.TEXTS, *keys.CHARACTER_IDS) if is_line or not key.startswith("label")],
        Classification.name: (*keys.CLASS_IDS, *keys.CLASS_NAMES),
    }
    return next((kind for kind, telling in kinds.items() if any(key in present for key in telling)), "")


def schema_of_record(features: Features) -> Schema | None:
    """The schema that another tool's record must meet. None where its keys follow no standard that we know."""
    kind = next((kind for kind in KINDS.values() if kind.has_standard_keys(features)), UNLABELLED)
    return kind.foreign_schema(features)
