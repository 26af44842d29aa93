"""Lists the objects in a folder of photos, as CSV with a row for each.

python examples/photos_to_table.py holiday > holiday.csv
"""

import argparse
import csv
import sys

import viewfinder


def as_text(cell: str) -> str:
    """A spreadsheet would take a name that starts like a formula for one."""
    return f"'{cell}" if cell.startswith(("=", "+", "-", "@")) else cell


def main(folder: str, model: str = "yolov4-tiny") -> None:
    table = csv.writer(sys.stdout)
    table.writerow(["photo", "label", "score", "left", "top", "right", "bottom"])
    with viewfinder.Pipeline(model) as pipeline:
        for result in pipeline.run(folder):
            for found in result:
                names = as_text(result.source), as_text(found.label)
                table.writerow([*names, f"{found.score:.2f}", *map(round, found.box)])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder")
    parser.add_argument("model", nargs="?", default="yolov4-tiny")
    try:
        main(**vars(parser.parse_args()))
    except viewfinder.ViewfinderError as error:
        sys.exit(str(error))
