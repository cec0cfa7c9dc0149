"""Loads YOLO datasets with Ultralytics, and writes what it saw as JSON: FOLDER TASK=DATA.YAML...

Ultralytics is under the AGPL, and only this process imports it. It gets no way to the network.
"""

import json
import os
import sys
from pathlib import Path

folder = Path(sys.argv[1])
(settings := folder / "Ultralytics").mkdir()
(settings / "settings.json").write_text(json.dumps({"sync": False}))
for font in ("Arial.ttf", "Arial.Unicode.ttf"):  # It downloads those that are not here.
    (settings / font).touch()
os.environ.update(YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false", YOLO_CONFIG_DIR=str(folder), MPLCONFIGDIR=str(folder))
attempts = []


def refuse_network(event, arguments):
    if event in ("socket.connect", "socket.sendto", "socket.getaddrinfo", "socket.gethostbyname", "urllib.Request"):
        attempts.append(event)
        raise PermissionError(f"{event} is not allowed in this test")


def load(task, path):
    from ultralytics import settings
    from ultralytics.data.dataset import YOLODataset
    from ultralytics.data.utils import check_det_dataset

    assert settings["sync"] is False
    data, images = check_det_dataset(path, autodownload=False), {}
    for split in (split for split in ("train", "val", "test") if data.get(split)):
        dataset = YOLODataset(data[split], data=data, task=task, augment=False, imgsz=64)
        for number, label in enumerate(dataset.labels):
            assert len(dataset[number]["cls"]) == len(label["cls"])
            images[f"{split}/{Path(label['im_file']).name}"] = {
                "names": [data["names"][int(index)] for index in label["cls"].ravel()],
                "boxes": label["bboxes"].tolist(),
                "outlines": [outline.tolist() for outline in label["segments"]],
                "keypoints": None if label["keypoints"] is None else label["keypoints"].tolist(),
            }
    return images


sys.addaudithook(refuse_network)
seen = [load(*argument.split("=", 1)) for argument in sys.argv[2:]]
assert not attempts, attempts
(folder / "seen.json").write_text(json.dumps(seen))
