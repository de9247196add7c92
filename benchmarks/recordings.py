"""How many segments of real recordings come out right, with and without centre and bandwidth.

Usage: recordings.py FOLDER [MODEL]. The folder's manifest.json lists segments with `path`,
`format`, `sample_rate`, `start`, `count`, `center`, `bandwidth` and the labels to `accept`.
"""

from __future__ import annotations

import json
import sys
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from gnuradio import jed

HINTS = {"centre and bandwidth": ("center", "bandwidth"), "no hints": ()}


def coverage(decisions: Iterable[jed.Decision]) -> Counter[str]:
    covered: Counter[str] = Counter()
    for decision in decisions:
        covered[decision.label] += decision.count
    return covered


def samples_by_label(
    folder: Path, segment: dict[str, Any], hints: Iterable[str], model: Any = "general"
) -> Counter[str]:
    recording = jed.open_recording(folder / segment["path"], segment["format"].split("-")[0])
    iq = recording.read(segment["start"], segment["count"])
    given = {name: segment[name] for name in hints}
    return coverage(jed.classify(iq, segment["sample_rate"] or 1, model=model, **given))


def main(folder: str, name: str = "general") -> None:
    manifest = json.loads((Path(folder) / "manifest.json").read_text())
    model = jed.load_model(name)
    for title, hints in HINTS.items():
        tally: Counter[str] = Counter()
        for segment in manifest:
            covered = samples_by_label(Path(folder), segment, hints, model)
            answer = covered.most_common(1)[0][0]
            miss = answer if answer in ("unknown", "noise") else "wrong"
            tally["right" if answer in segment["accept"] else miss] += 1
            if sum(covered[label] for label in segment["accept"]) < 0.8 * covered.total():
                shares = (
                    f"{label} {n / covered.total():.0%}" for label, n in covered.most_common()
                )
                file, accepted = Path(segment["path"]).name[:40], "/".join(segment["accept"])
                print(f"  {file:41}{accepted:9}{', '.join(shares)}")
        print(f"Of {len(manifest)} with {title}:", dict(tally.most_common()))


if __name__ == "__main__":
    main(*sys.argv[1:])
