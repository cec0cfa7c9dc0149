"""The table of kinds, with one file for each. Nothing else in this package knows one kind from another."""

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


def schema_of_record(features: Features) -> Schema | None:
    """The schema that another tool's record must meet. None where its keys follow no standard that we know."""
    kind = next((kind for kind in KINDS.values() if kind.has_standard_keys(features)), UNLABELLED)
    return kind.foreign_schema(features)
