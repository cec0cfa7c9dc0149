"""Fits a finding's advice to its run, so that no flag is offered that the kind refuses or that would change nothing."""

from typing import NamedTuple

from transforms.config.settings import Settings
from transforms.kinds.kind import Kind
from transforms.model.findings import Code, Finding


class Circumstances(NamedTuple):
    """What decides whether a flag would help a run."""

    kind: Kind
    # The names of the options that it takes.
    options: frozenset[str]
    settings: Settings
    # More images were rejected than --max-rejects allows.
    is_over_budget: bool


def with_fitting_cure(finding: Finding, run: Circumstances) -> Finding:
    """The finding, with a narrower cure than its code's where part of that would not help."""
    return finding if finding.cure or not (cure := _narrower(finding, run)) else finding._replace(cure=cure)


def _narrower(finding: Finding, run: Circumstances) -> str:
    splits, names_a_flag = run.settings.splits, "--" in finding.seen
    match finding.code:
        case Code.UNUSABLE_LABEL if not names_a_flag:
            return "Left out. Mend the label."
        case Code.IMAGE_TOO_LARGE if not names_a_flag:
            return "Left out. Shrink or tile the image."
        case Code.ROTATED_BOX if "include" not in run.options:
            return "Left out with its image. Draw it as a polygon or an upright box."
        case Code.UNKNOWN_CHARACTER if not run.settings.text.charset:
            return "Left out. Mend the text, or pass --charset with a file that has the character."
        case Code.DAMAGED_RECORD if not run.is_over_budget:
            return "Left out. Restore the shard."
        case Code.UNLABELLED_IMAGE if splits.keeps_unlabelled or not run.kind.has_negatives:
            return "Skipped. Label it, if it belongs to the dataset."
        case Code.RENUMBERED_CLASSES if run.settings.formats.label_map or run.settings.masks.palette:
            return "Take the ids from label_map.pbtxt."
        case Code.RENUMBERED_CLASSES if "palette" not in run.options:
            return "Take the ids from label_map.pbtxt, or set them with --label-map."
        case Code.RENUMBERED_CHARACTERS if run.settings.text.charset:
            return "Take the ids from charset.txt."
        case Code.LEAKAGE_NEAR_DUPLICATES if splits.shares:
            return "All were written, which flatters evaluation. Delete the copies."
        case Code.AUGMENTED_ACROSS_SPLITS if splits.shares:
            return finding.code.advice.replace("--split and ", "")
        case Code.VIDEO_ACROSS_SPLITS if splits.shares:
            return "If they are one video, keep it together with a --group-by that captures its name."
        case Code.CLASS_NOT_IN_TRAIN:
            return f"No model can learn it. {_into_train(run.settings)}"
    return ""


def _into_train(settings: Settings) -> str:
    """How to get a class into the training split."""
    if settings.shards.limit:
        return "Add images of it, or raise --limit."
    if not settings.splits.shares:
        return "Add images of it to train, or divide all anew with --split and --stratify."
    if settings.splits.stratifies:
        return "Add images of it."
    return "Add images of it, pass --stratify, or try another --seed."
