"""What Parquet and WebDataset share: their examples are rows of `columns`, and a dataset card describes them."""

import abc
from collections.abc import Sequence

from shardsmith import layout
from shardsmith.containers import dataset_card, rows
from shardsmith.containers.columns import Type, has_class_positions
from shardsmith.containers.container import Container, DatasetOutline
from shardsmith.labels.features import Features
from shardsmith.labels.label_map import LabelClass, same_classes
from shardsmith.labels.schemas import Schema


class RowContainer(Container):
    """The base of the containers that Hugging Face's `load_dataset` reads."""

    format_version = 2
    side_file_names = (layout.CARD, layout.SPARE_CARD)

    @property
    def largest_example(self) -> int:
        # A page of Parquet holds under 2 GiB, and so does the protobuf in which TensorFlow gets an example.
        return (1 << 31) - (1 << 20)

    def size_of(self, schema: Schema, features: Features) -> int:
        return rows.rough_size(schema, features)

    def outdates_shards(self, schema: Schema, old: Sequence[LabelClass], new: Sequence[LabelClass]) -> bool:
        # A class that a label map puts between two others moves the later ones' positions.
        return has_class_positions(schema) and not same_classes(old, new if self.declares_classes else new[: len(old)])

    @abc.abstractmethod
    def loaded_types(self, schema: Schema) -> dict[str, Type]:
        """The columns that `load_dataset` gives."""

    def side_files(self, dataset: DatasetOutline) -> dict[str, bytes]:
        return {layout.CARD: dataset_card.format_card(dataset, self.loaded_types(dataset.schema))}

    def is_side_file_right(self, dataset: DatasetOutline, name: str, content: bytes) -> bool:
        return dataset_card.loads_alike(content, self.side_files(dataset)[layout.CARD])

    def warnings(self, dataset: DatasetOutline) -> list[str]:
        return dataset.renaming_warnings("load_dataset")
