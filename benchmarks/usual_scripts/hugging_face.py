"""VOC to Arrow files, by `Dataset.from_generator` in 2 processes. It checks nothing. Usage: CORPUS OUTPUT_DIR"""

import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.usual_scripts.voc_objects import read_voc


def examples(annotations: list[str], images: str) -> Iterator[dict[str, Any]]:
    for path in annotations:
        row = read_voc(Path(path))
        yield row | {"image": {"bytes": Path(images, row["filename"]).read_bytes(), "path": row["filename"]}}


def main(corpus: str, output: str) -> None:
    os.environ.update(HF_HUB_OFFLINE="1", HF_DATASETS_OFFLINE="1", HF_HUB_DISABLE_TELEMETRY="1", HF_HOME=output)
    from datasets import Dataset, Features, Image, List, Value, disable_progress_bars

    disable_progress_bars()
    features = {
        "filename": Value("string"),
        "width": Value("int32"),
        "height": Value("int32"),
        "names": List(Value("string")),
        "boxes": List(List(Value("float32"), length=4)),
        "image": Image(),
    }
    files = {"annotations": sorted(map(str, Path(corpus).glob("annotations/*.xml"))), "images": f"{corpus}/images"}
    # Its cache is the dataset, so nothing is written twice.
    Dataset.from_generator(examples, Features(features), cache_dir=output, gen_kwargs=files, num_proc=2)


if __name__ == "__main__":
    main(*sys.argv[1:])
