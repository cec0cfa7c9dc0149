"""`verify`: checks dataset folders against their manifests, and loose files against their kind's schema."""

from shardsmith import layout, storage
from shardsmith.containers import loose_shards
from shardsmith.errors import UsageError, explain_os_error
from shardsmith.labels.label_map import LabelClass, read_label_map
from shardsmith.verification.files import check_files
from shardsmith.verification.folders import verify_folder
from shardsmith.verification.results import Verification, add_report


def verify(*paths: storage.StrPath, label_map: storage.StrPath | None = None, workers: int = 1) -> Verification:
    """Checks dataset folders, TFRecord files of any tool, and folders of such files.

    Faults are returned, not raised. With `workers` above 1, the calling script needs a `__main__` guard.
    """
    if not paths:
        raise UsageError("Name a dataset folder or TFRecord files to verify.")
    result = Verification()
    try:
        classes = read_label_map(label_map, first_id=None) if label_map else None
        loose = []
        for path in map(storage.absolute, paths):
            if not storage.exists(path):
                raise UsageError(f"{path}: no such file or folder. Check the path.")
            if not storage.is_folder(path):
                loose.append(path)
            elif {layout.MANIFEST, layout.WORK_FOLDER} & set(storage.names_in(path)):
                verify_folder(path, classes, workers, result)
            else:
                loose += _records_in(path)
        _verify_loose(loose, classes, workers, result)
    except OSError as error:
        raise explain_os_error(error) from error
    return result


def _records_in(folder: str) -> list[str]:
    if not (paths := loose_shards(folder)):
        raise UsageError(f"{folder}: holds no {layout.MANIFEST} and no TFRecord files. Name the output folder.")
    return paths


def _verify_loose(paths: list[str], classes: tuple[LabelClass, ...] | None, workers: int, result: Verification) -> None:
    first_seen: dict[str, tuple[int, str]] = {}
    for report in check_files(paths, None, classes, workers):
        if report.records == 0 and report.is_whole and len(paths) == 1:
            report.add_fault(None, "the file has no record")
        # Files made by separate runs of a script often number their classes differently.
        for label, names in sorted(report.classes.items()) if classes is None else ():
            name = min(names)
            other_label, other_path = first_seen.setdefault(name, (label, report.path))
            if other_label != label:
                report.add_fault(None, f"class {name!r} has id {label} here, and {other_label} in {other_path}")
        add_report(result, report)
