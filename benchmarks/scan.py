"""What the scanner finds, names and imagines, beside the CFAR baseline in cfar.py.

Usage: scan.py {found,cfar,named,faint,noise,recordings} [--count N] [--seed N] [--folder FOLDER]
"""

from __future__ import annotations

import argparse
import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import cfar
import numpy as np
from gnuradio import jed
from gnuradio.jed.model import Samples
from gnuradio.jed.synthesis.scenes import Box, Scene

LENGTH = 1 << 21
LINEAR = ["BPSK", "QPSK", "8PSK", "16QAM"]
DIGITAL = [*LINEAR, "OQPSK", "OOK", "FSK", "MSK", "4FSK", "OFDM", "LoRa"]
FREQUENCIES = np.linspace(-0.5, 0.5, 65)
Finder = Callable[[Samples], list[Box]]


def bursts(
    seed: list[int], labels: list[str], snrs_db: tuple[float, float]
) -> tuple[Scene, list[jed.Emission]]:
    """Up to 24 bursts of 1000 to 3000 symbols or the like, from 0.1% to 80% of the band, at
    least a fifth of the wider's bandwidth apart, on a sloping floor with a DC spike."""
    random, emissions, guarded = np.random.default_rng(seed), [], list[Box]()
    for width in np.sort(np.exp(random.uniform(np.log(0.001), np.log(0.8), 24))):
        count = min(int(1.3 * random.uniform(1000, 3000) / width), int(0.8 * LENGTH))
        for _ in range(30):
            start, center = (
                int(random.integers(LENGTH - count)),
                random.uniform(-1, 1) * (0.47 - width / 2),
            )
            box = Box(start - count // 3, start + 4 * count // 3, center, 1.4 * width)
            if not any(cfar.shared_area(box, each) for each in guarded):
                label = str(random.choice(labels))
                settings = {"pulse": "rrc"} if label in (*LINEAR, "OQPSK") else {}
                emissions.append(
                    jed.Emission(
                        label, start, count, center, width, random.uniform(*snrs_db), settings
                    )
                )
                guarded.append(box)
                break
    noise = 10 ** (random.uniform(-0.4, 0.4) * FREQUENCIES)
    return jed.compose(
        emissions, LENGTH, jed.Receiver(noise=noise, dc_offset=3), int(random.integers(2**62))
    ), emissions


def noise(seed: list[int], length: int, has_steps: bool = True) -> Samples:
    """With a DC spike, and a step in gain of up to 30 dB every million samples or so."""
    random = np.random.default_rng(seed)
    steps = np.sort(random.integers(length, size=1 + length // 10**6))
    levels = (10 ** (has_steps * random.uniform(-0.75, 0.75, len(steps) + 1))).astype(np.float32)
    iq = jed.generate(
        jed.Scenario(modulations="noise"), 1, length, seed=int(random.integers(2**62))
    ).iq[0]
    dc, gain = (
        np.complex64(random.uniform(0.5, 10)),
        np.repeat(levels, np.diff([0, *steps, length])),
    )
    return (iq + dc) * gain if random.random() < 0.5 else iq * gain + dc


def iou(a: Box, b: Box) -> float:
    shared = cfar.shared_area(a, b)
    return shared / (cfar.area(a) + cfar.area(b) - shared)


def scanned(iq: Samples, **settings: Any) -> list[Box]:
    return [
        Box(s.start, s.start + s.count, s.center, s.bandwidth, label=s.label)
        for s in jed.scan(iq, **settings)
    ]


def match(truth: Box, boxes: Iterable[Box]) -> Box | None:
    best = max(boxes, key=lambda each: iou(truth, each), default=None)
    return best if best and iou(truth, best) >= 0.5 else None


def trials(
    options: Any, labels: list[str], snrs_db: tuple[float, float]
) -> Iterator[tuple[Scene, list[jed.Emission]]]:
    for number in range(options.count):
        yield bursts([options.seed, number, int(100 + snrs_db[0])], labels, snrs_db)


def share(hits: list[bool]) -> str:
    return f"{np.mean(hits):.1%} of {len(hits)}"


def found(options: Any) -> None:
    for title, labels in (("PSK and QAM", LINEAR), ("every digital class", DIGITAL)):
        for snr_db in (0, -5):
            hits = []
            for scene, _ in trials(options, labels, (snr_db, snr_db)):
                boxes = scanned(scene.iq, **options.settings)
                hits += [match(each, boxes) is not None for each in scene.signals]
            print(f"Found at {snr_db} dB, {title}: {share(hits)}")


def named(options: Any) -> None:
    hits, extra = [], 0
    for scene, _ in trials(options, LINEAR, (15, 15)):
        boxes = scanned(scene.iq, **options.settings)
        matches = [match(each, boxes) for each in scene.signals]
        hits += [
            bool(m and m.label == t.label) for m, t in zip(matches, scene.signals, strict=True)
        ]
        extra += len(set(boxes) - set(matches))
    print(f"Found and named at 15 dB: {share(hits)}; {extra} other signals")


def faint(options: Any) -> None:
    """One burst at a time, at -5 dB. `classify` finds it if a row in its band overlaps it."""
    hits: defaultdict[str, list[bool]] = defaultdict(list)
    for number in range(10 * options.count):
        random = np.random.default_rng([options.seed, number])
        width = float(np.exp(random.uniform(np.log(0.001), np.log(0.8))))
        count = min(int(1.3 * random.uniform(1000, 3000) / width), int(0.8 * LENGTH))
        start, center = (
            int(random.integers(20_000, 400_000)),
            random.uniform(-1, 1) * (0.47 - width / 2),
        )
        burst = jed.Emission(
            str(random.choice(LINEAR)), start, count, center, width, -5, {"pulse": "rrc"}
        )
        scene = jed.compose([burst], start + count + 50_000, jed.Receiver(dc_offset=3), number)
        hits["scan"].append(match(scene.signals[0], scanned(scene.iq)) is not None)
        hits["classify"].append(
            any(
                row.start < start + count
                and row.start + row.count > start
                and abs(row.center - center) < width / 2
                for row in jed.pool_bursts(jed.classify(scene.iq))
                if row.center is not None
            )
        )
    print("Found alone at -5 dB:", {name: share(each) for name, each in hits.items()})


def against_cfar(options: Any) -> None:
    finders: dict[str, Finder] = {
        "gr-jed": lambda iq: scanned(iq, **options.settings),
        "CFAR": lambda iq: [box for _, box in cfar.detect(iq, options.sigmas, options.smallest)],
    }
    for title, labels in (("PSK and QAM", LINEAR), ("every digital class", DIGITAL)):
        misses: defaultdict[str, Counter[int]] = defaultdict(Counter)
        extra: Counter[str] = Counter()
        for scene, emissions in trials(options, labels, (-5, 20)):
            steps = [int(each.snr_db // 5 * 5) for each in emissions]
            misses["bursts"].update(steps)
            for name, finder in finders.items():
                boxes = finder(scene.iq)
                matches = [match(each, boxes) for each in scene.signals]
                misses[name].update(step for step, m in zip(steps, matches, strict=True) if not m)
                extra[name] += len(set(boxes) - set(matches))
        print(f"Misses from each SNR up, {title}")
        for name, counts in misses.items():
            print(
                f"  {name:8}{counts.total():5}",
                sorted(counts.items()),
                f"{extra[name]} unmatched boxes" * (name in extra),
            )


def false_signals(options: Any) -> None:
    """`count` is in units of 2**24 samples. With --sigmas, the baseline's scores are listed."""
    scores, alarms = [], 0
    for number in range(options.count):
        iq = noise([options.seed, number], 1 << 24, not options.baseline)
        if options.baseline:
            for piece in iq.reshape(-1, LENGTH):
                scores += [
                    score for score, _ in cfar.detect(piece, options.sigmas, options.smallest)
                ]
        else:
            alarms += len(jed.scan(iq, **options.settings))
    print(
        f"{alarms or len(scores)} false signals in {options.count << 24:.3g} samples",
        np.sort(scores)[::-1][:30].round(1),
    )


def recordings(options: Any) -> None:
    """A segment is found if signals cover half of it and share half of their band or of its own."""
    tally: Counter[str] = Counter()
    for segment in json.loads((options.folder / "manifest.json").read_text()):
        recording = jed.open_recording(
            options.folder / segment["path"], segment["format"].split("-")[0]
        )
        rate = segment["sample_rate"] or 1
        truth = Box(
            segment["start"],
            segment["start"] + segment["count"],
            segment["center"] / rate,
            segment["bandwidth"] / rate,
        )
        boxes = scanned(recording.read(0, recording.length), **options.settings)
        covered: Counter[str] = Counter()
        for each in boxes:
            if iou(replace(each, start=0, end=1), replace(truth, start=0, end=1)) > 0.25:
                covered[each.label] += max(
                    0, min(each.end, truth.end) - max(each.start, truth.start)
                )
        label, count = (covered.most_common(1) or [("", 0)])[0]
        answer = label if 2 * count >= segment["count"] else "not found"
        outcome = (
            "right"
            if answer in segment["accept"]
            else answer
            if answer in ("unknown", "not found")
            else "wrong"
        )
        tally[outcome] += 1
        if outcome != "right":
            print(f"  {Path(segment['path']).name[:40]:41}{segment['accept'][0]:7}{answer}")
    print(dict(tally))


def main() -> None:
    jobs = {
        "found": found,
        "named": named,
        "faint": faint,
        "cfar": against_cfar,
        "noise": false_signals,
        "recordings": recordings,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=jobs)
    parser.add_argument("--count", type=int, default=20)
    parser.add_argument("--seed", type=int, default=2028)
    parser.add_argument("--folder", type=Path)
    parser.add_argument("--detector")
    parser.add_argument("--sensitivity", type=float, default=0)
    parser.add_argument("--sigmas", type=float, default=7.65, help="the baseline's threshold")
    parser.add_argument("--smallest", type=int, default=cfar.SMALLEST, help="its least box, or 0")
    parser.add_argument("--baseline", action="store_true", help="run noise through CFAR instead")
    options = parser.parse_args()
    options.settings = {"detector": options.detector, "sensitivity": options.sensitivity}
    jobs[options.job](options)


if __name__ == "__main__":
    main()
