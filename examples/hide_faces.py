"""Copies a video with its faces hidden, and with no sound.

python examples/hide_faces.py party.mp4 party-hidden.mp4
"""

import argparse
import sys

import viewfinder


def main(source: str, target: str) -> None:
    # One model finds faces within two metres, and the other those up to five.
    with (
        viewfinder.Pipeline("faces", "faces-full-range", redact="face") as pipeline,
        viewfinder.Recorder(target, overlay="none") as recorder,
    ):
        for result in pipeline.run(source):
            recorder.write(result)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("source")
    parser.add_argument("target")
    try:
        main(**vars(parser.parse_args()))
    except viewfinder.ViewfinderError as error:
        sys.exit(str(error))
