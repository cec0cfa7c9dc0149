"""The first of the two scripts that tutorials use: ElementTree to CSV. Usage: XML_DIR CSV_PATH"""

import sys
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd

CORNERS = ["xmin", "ymin", "xmax", "ymax"]


def main(xml_dir: str, csv_path: str) -> None:
    rows = []
    for path in Path(xml_dir).glob("*.xml"):
        root = ElementTree.parse(path).getroot()
        size = [int(root.findtext(f"size/{side}", "")) for side in ("width", "height")]
        for thing in root.findall("object"):
            corners = [int(thing.findtext(f"bndbox/{corner}", "")) for corner in CORNERS]
            rows.append([root.findtext("filename"), *size, thing.findtext("name"), *corners])
    pd.DataFrame(rows, columns=["filename", "width", "height", "class", *CORNERS]).to_csv(csv_path, index=False)


if __name__ == "__main__":
    main(*sys.argv[1:])
