"""Says why the report's totals differ from those of the source, and what a code's count is of."""

from shardsmith.text import counted
from shardsmith.viewing.findings import FindingGroup
from shardsmith.viewing.report import codes
from shardsmith.viewing.report.facts import Facts


def explain_totals(facts: Facts) -> str:
    """Why there are more examples or boxes than were written of the source, or "" where there are as many."""
    if (manifest := facts.dataset.manifest) is None:
        return ""
    boxes = sum(row.amount for row in facts.rows) if facts.survey.kind.accounts_for_boxes else manifest.boxes.written
    if (facts.examples, boxes) == (manifest.images.written, manifest.boxes.written):
        return ""
    text = f"{counted(manifest.images.written, 'image')} became {counted(facts.examples, 'example')}"
    if boxes != manifest.boxes.written:
        text += f", and {counted(manifest.boxes.written, 'box')} became {boxes:,}"
    reasons = []
    if facts.is_tiled:
        reasons.append("Each example is a tile, and a box counts in each tile that has it.")
    if twice := facts.by_code.get(codes.LISTED_TWICE):
        verb = "is" if twice.total == 1 else "are"
        reasons.append(f"{counted(twice.total, 'image')} {verb} listed in more than one split, and counted in each.")
    return " ".join([f"{text}.", *reasons])


def count_of(group: FindingGroup) -> str:
    """The number of a code's findings in words, such as "18 groups, of 39 images in all"."""
    if group.code not in codes.OF_GROUPS:
        return counted(group.total, "finding")
    images = sum(finding.group_size for finding in group.listed)
    if not images or len(group.listed) < group.total:
        return counted(group.total, "group")
    return f"{counted(group.total, 'group')} of {counted(images, 'image')}{' in all' * (group.total > 1)}"
