"""Scores on whole real recordings, with a third of the devices reported apart.

Usage: air.py FOLDER. The folder holds the recordings, manifest.json and their scorer, score.py.
"""

from __future__ import annotations

import sys
import zlib
from importlib import import_module
from typing import Any


def is_set_aside(entry: dict[str, Any]) -> bool:
    return zlib.crc32((entry["what"] or entry["file"]).encode()) % 3 == 0


def main(folder: str) -> None:
    sys.path.insert(0, folder)
    sys.dont_write_bytecode = True
    scorer = import_module("score")
    corpus = scorer.recordings()
    for mode in ("classify", "scan"):
        parts = [
            scorer.whole_files([each for each in corpus if is_set_aside(each[0]) == aside], mode)
            for aside in (False, True)
        ]
        whole = {
            name: tuple(map(sum, zip(*(part.get(name, (0, 0)) for part in parts), strict=True)))
            for name in parts[0]
        }
        for title, figures in zip(("studied", "set aside", "all"), (*parts, whole), strict=True):
            print(f"{mode}, {title}:", scorer.text(figures), flush=True)
    print("mixtures:", scorer.text(scorer.mixtures(corpus)))


if __name__ == "__main__":
    main(*sys.argv[1:])
