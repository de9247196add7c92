"""How well `inspect` measures and demodulates.

Usage: inspecting.py {payloads,errors,locks,parameters,air} [--count N] [--seed N] [--folder AIR]
"""

from __future__ import annotations

import argparse
import json
import re
import subprocess
import time
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import payloads
from gnuradio import blocks, digital, gr, jed
from scipy import optimize, special
from tally import share

CONSTELLATIONS = {
    "BPSK": digital.constellation_bpsk,
    "QPSK": digital.constellation_qpsk,
    "8PSK": digital.constellation_8psk,
    "16QAM": digital.constellation_16qam,
}
SAMPLES_A_SYMBOL = 6


def whole_payloads(options: Any) -> None:
    for kind in payloads.KINDS:
        sent = [payloads.burst(kind, 1000 * options.seed + n) for n in range(options.count)]
        jed.inspect(sent[0].iq)
        times = [time.perf_counter()]
        hits = sum(payloads.comes_out(kind, each, jed.inspect(each.iq)) for each in sent)
        times.append(time.perf_counter())
        for each in sent:
            jed.scan(each.iq)
        inspecting, scanning = np.diff([*times, time.perf_counter()])
        print(
            f"{kind:11}{share(hits, len(sent))}, in {inspecting / scanning:.1f} times a scan's time"
        )


def theory(label: str, es_n0_db: float) -> float:
    """The symbol error rate."""
    snr = 10 ** (es_n0_db / 10)
    if label == "8PSK":
        return float(special.erfc(np.sqrt(snr) * np.sin(np.pi / 8)))
    gain, ways, axes = {"BPSK": (1, 1, 1), "QPSK": (0.5, 1, 2), "16QAM": (0.1, 1.5, 2)}[label]
    return float(1 - (1 - ways / 2 * special.erfc(np.sqrt(gain * snr))) ** axes)


def es_n0_for(label: str, error_rate: float) -> float:
    return float(optimize.brentq(lambda db: theory(label, db) - error_rate, -30, 40))


def symbol_errors(label: str, es_n0_db: float, symbols: int, seed: list[int]) -> float | None:
    """Of GNU Radio's modulator, at the best delay and rotation, or None with no lock."""
    random, constellation = np.random.default_rng(seed), CONSTELLATIONS[label]().base()
    bits, points = constellation.bits_per_symbol(), np.array(constellation.points())
    data = random.integers(256, size=symbols * bits // 8).astype(np.uint8)
    flowgraph, sink = gr.top_block(), blocks.vector_sink_c()
    modulator = digital.generic_mod(constellation, False, SAMPLES_A_SYMBOL, False, 0.35)
    flowgraph.connect(blocks.vector_source_b(data.tolist()), modulator, sink)
    flowgraph.run()
    clean = np.array(sink.data())
    clean *= np.sqrt(10 ** (es_n0_db / 10) / SAMPLES_A_SYMBOL / np.mean(np.abs(clean) ** 2))
    clean = np.pad(clean, 10_000)
    turns = random.uniform(-0.2, 0.2) * np.arange(len(clean)) + random.random()
    noise = random.standard_normal(2 * len(clean)).view(complex) / np.sqrt(2)
    found = jed.inspect((clean * np.exp(2j * np.pi * turns) + noise).astype(np.complex64))
    best = max(found, key=lambda each: each.signal.count, default=None)
    if best is None or not best.locked:
        return None
    numbers = np.unpackbits(data)[: len(data) * 8 // bits * bits].reshape(-1, bits)
    points /= np.sqrt(np.mean(np.abs(points) ** 2))
    sent, size = points[numbers @ (1 << np.arange(bits)[::-1])], 4 * symbols
    matches = np.fft.ifft(np.fft.fft(best.symbols, size) * np.fft.fft(sent, size).conj())
    delay = (int(np.abs(matches).argmax()) + size // 2) % size - size // 2
    received, sent = best.symbols[max(delay, 0) :], sent[max(-delay, 0) :]
    count = min(len(received), len(sent))
    turned = received[:count] * np.exp(-1j * np.angle(matches[delay]))
    return float(np.mean(points[np.abs(turned[:, None] - points).argmin(1)] != sent[:count]))


def errors(options: Any) -> None:
    for label in CONSTELLATIONS:
        for wanted in (1e-3, 1e-2, 3e-2):
            db = es_n0_for(label, wanted)
            rates = [
                symbol_errors(label, db, 10_000, [options.seed, n]) for n in range(options.count)
            ]
            locked = [each for each in rates if each is not None]
            loss = db - es_n0_for(label, float(np.mean(locked))) if locked else np.nan
            print(
                f"{label:6}{db:5.1f} dB: {loss:.2f} dB lost; {len(locked)} of {len(rates)} locked"
            )


def edits(received: np.ndarray, sent: np.ndarray) -> int:
    """The fewest changes, insertions and deletions that make the bits a stretch of those sent."""
    costs, steps = np.zeros(len(sent) + 1, int), np.arange(len(sent) + 1)
    for bit in received:
        costs = np.minimum(costs + 1, np.r_[costs[0] + 1, costs[:-1] + (sent != bit)])
        costs = np.minimum.accumulate(costs - steps) + steps
    return int(costs.min())


def locks(options: Any) -> None:
    """At SNRs about those at which each receiver fails."""
    tally: Counter[str] = Counter()
    for number in range(options.count):
        random = np.random.default_rng([options.seed, number])
        for label in CONSTELLATIONS:
            db = es_n0_for(label, float(np.exp(random.uniform(np.log(0.01), np.log(0.3)))))
            rate = symbol_errors(label, db, int(random.choice([400, 4000])), [options.seed, number])
            tally.update(
                ["tried"] + ["locked"] * (rate is not None) + [label] * ((rate or 0) > 0.1)
            )
        for kind in payloads.KINDS[:-2]:
            sent = payloads.burst(kind, 1000 * options.seed + number, random.uniform(3, 15))
            tally["tried"] += 1
            for each in (each for each in jed.inspect(sent.iq) if each.locked):
                is_wrong = edits(each.bits, sent.bits) > 0.1 * len(each.bits)
                tally.update(["locked"] + [kind] * is_wrong)
                if options.verbose and is_wrong:
                    print(
                        kind,
                        number,
                        len(each.bits),
                        edits(each.bits, sent.bits),
                        each.signal.label,
                        each.parameters["coding"],
                    )
    locked, tried = tally.pop("locked"), tally.pop("tried")
    print(
        f"{locked} of {tried} locked. Over 10% wrong: {share(tally.total(), locked)}", dict(tally)
    )


def parameters(options: Any) -> None:
    hits: dict[str, list[bool]] = {}

    def check(name: str, iq: np.ndarray, truth: float, allowed: float, title: str = "") -> None:
        found = max(jed.inspect(iq), key=lambda each: each.signal.count, default=None)
        value = found and found.parameters.get(name)
        hits.setdefault(title + name, []).append(bool(value and abs(value - truth) <= allowed))
        if options.verbose and not hits[title + name][-1]:
            print(title + name, truth, found and (found.signal.label, found.parameters))

    for number in range(options.count):
        seed, random = 1000 * options.seed + number, np.random.default_rng([options.seed, number])
        sent = payloads.burst(("BPSK", "QPSK")[number % 2], seed, count=2000)
        check("rolloff", sent.iq, sent.truth["rolloff"], 0.1)
        sent = payloads.burst(("FSK", "GMSK", "4FSK")[number % 3], seed)
        check("deviation", sent.iq, sent.truth["deviation"], 0.05 * sent.truth["deviation"], "FSK ")

        tones = random.uniform(2e-4, 2e-3, (1 + number % 3, 1)) * np.arange(100_000)
        message, peak = np.sin(2 * np.pi * tones).sum(0), random.uniform(0.003, 0.03)
        fm = np.exp(2j * np.pi * peak * np.cumsum(message / np.abs(message).max()))
        check("deviation", payloads.on_air(fm, 0.2, 20, random), peak, 0.05 * peak, "FM ")

        factor, width = int(random.integers(7, 13)), random.uniform(0.05, 0.3)
        chips = np.arange(int(24 * 2**factor / width)) * width
        shifts = np.r_[[0] * 8, random.integers(2**factor, size=17)][
            (chips // 2**factor).astype(int)
        ]
        lora = np.exp(2j * np.pi * width * np.cumsum((chips + shifts) / 2**factor % 1 - 0.5))
        check("spreading_factor", payloads.on_air(lora, -0.2, 20, random), factor, 0)

        carriers = int(random.choice([52, 128, 300, 600]))
        size = int(carriers / random.uniform(0.1, 0.5))
        data = np.exp(0.5j * np.pi * random.integers(4, size=(60, carriers)))
        symbols = np.fft.ifft(
            np.roll(np.pad(data, [(0, 0), (0, size - carriers)]), -carriers // 2, 1)
        )
        ofdm = np.c_[symbols[:, -size // int(random.choice([4, 8, 14])) :], symbols].ravel()
        check("subcarrier_spacing", payloads.on_air(ofdm, 0.1, 20, random), 1 / size, 0.02 / size)
    for name, each in hits.items():
        print(f"{name:20}{share(sum(each), len(each))}")


def rtl_433_agrees(path: Path, found: Any) -> bool:
    """Whether one of its rows is our longest packet, but for zeros at the end."""
    if "rtl_433" not in found.parameters:
        return False
    command = ["rtl_433", "-c", "0", "-R", "0", "-F", "json", "-X", found.parameters["rtl_433"]]
    output = subprocess.run([*command, "-s", "250k", "-r", f"cu8:{path}"], capture_output=True)
    rows = re.findall(r'"\{(\d+)\}([0-9a-f]+)"', output.stdout.decode())
    theirs = {"".join(f"{int(c, 16):04b}" for c in row)[: int(n)].rstrip("0") for n, row in rows}
    return max(found.packets, key=lambda each: len(each.bits)).text.rstrip("0") in theirs


def air(options: Any) -> None:
    codings, agreed = [], []
    for entry in json.loads((options.folder / "manifest.json").read_text()):
        is_ism = entry["family"] == "ism" and entry["sample_rate"] == 250_000
        if not (entry.get("coding") or is_ism):
            continue
        recording = jed.open_recording(options.folder / entry["file"])
        found = jed.inspect(recording.read(0, recording.length), entry["sample_rate"])
        best = max(found, key=lambda each: len(each.bits) if each.locked else 0, default=None)
        coding = best and best.parameters.get("coding")
        codings += [coding == entry["coding"]] if entry.get("coding") else []
        agreed += [bool(best and rtl_433_agrees(recording.path, best))] if is_ism else []
        if options.verbose and (
            coding != entry.get("coding", coding) or (is_ism and not agreed[-1])
        ):
            print(
                entry["file"], entry.get("coding"), coding, best and best.parameters.get("rtl_433")
            )
    print(f"coding right: {share(sum(codings), len(codings))}")
    print(f"rtl_433 gives our longest packet: {share(sum(agreed), len(agreed))}")


def main() -> None:
    jobs = {each.__name__: each for each in (errors, locks, parameters, air)}
    jobs["payloads"] = whole_payloads
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=jobs)
    parser.add_argument("--count", type=int, default=20)
    parser.add_argument("--seed", type=int, default=5)
    parser.add_argument("--folder", type=Path)
    parser.add_argument("--verbose", action="store_true")
    options = parser.parse_args()
    jobs[options.job](options)


if __name__ == "__main__":
    main()
