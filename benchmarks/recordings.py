"""How many BPSK and QPSK segments of real recordings come out right, given centre and rate.

Usage: recordings.py FOLDER [MODEL [RULE]]. The folder's manifest.json lists segments with `path`,
`format`, `sample_rate`, `start`, `count`, `center`, `symbol_rate` and the labels to `accept`.
"""

from __future__ import annotations

import json
import sys
from collections import Counter
from pathlib import Path
from typing import Any

from gnuradio import jed


def samples_by_label(
    folder: Path, segment: dict[str, Any], model: str = "nuisance", rule: str | None = None
) -> Counter[str]:
    recording = jed.open_recording(folder / segment["path"], segment["format"].split("-")[0])
    decisions = jed.classify(
        recording.read(segment["start"], segment["count"]),
        segment["sample_rate"],
        model=model,
        rule=rule,
        center=segment["center"],
        symbol_rate=segment["symbol_rate"],
    )
    covered: Counter[str] = Counter()
    for decision in decisions:
        covered[decision.label] += decision.count
    return covered


def main(folder: str, *settings: str) -> None:
    manifest = json.loads((Path(folder) / "manifest.json").read_text())
    results = []
    for segment in manifest:
        if segment["symbol_rate"] is None:
            continue
        covered = samples_by_label(Path(folder), segment, *settings)
        if segment["accept"] in (["BPSK"], ["QPSK"]):
            results.append(covered.most_common(1)[0][0] in segment["accept"])
        shares = ", ".join(f"{name} {n / covered.total():.0%}" for name, n in covered.most_common())
        print(f"{Path(segment['path']).name[:40]:41}{'/'.join(segment['accept']):9}{shares}")
    print(f"BPSK and QPSK segments right: {sum(results)} of {len(results)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
