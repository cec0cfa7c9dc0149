"""Where the dataset card goes. A README.md that someone has written or edited is theirs, and stays as it is."""

import contextlib

from shardsmith import layout, storage
from shardsmith.containers import dataset_card
from shardsmith.dataset.manifest import Manifest


def users_readme(output: str) -> bytes | None:
    """The output's README.md, unless there is none or it is just as a run of ours wrote it."""
    with contextlib.suppress(FileNotFoundError, IsADirectoryError, NotADirectoryError):
        content = storage.read_bytes(f"{output}/{layout.CARD}")
        return None if dataset_card.is_unedited(content) else content
    return None


def beside_readme(side_files: dict[str, bytes], output: str | None) -> dict[str, bytes]:
    """The side files, with the card under its spare name if the user has a README.md."""
    if layout.CARD not in side_files or not output or users_readme(output) is None:
        return side_files
    return {layout.SPARE_CARD if name == layout.CARD else name: content for name, content in side_files.items()}


def card_warnings(manifest: Manifest, output: str) -> tuple[str, ...]:
    if layout.SPARE_CARD not in manifest.side_files:
        return ()
    if manifest.container.is_side_file_right(manifest.outline, layout.CARD, users_readme(output) or b""):
        return ()
    return (
        f"{layout.CARD} was written or edited by someone else, so it is kept, and does not declare this dataset. "
        f"For load_dataset and the Hub, put the YAML at the top of {layout.SPARE_CARD} at the top of it.",
    )
