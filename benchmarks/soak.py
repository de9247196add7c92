"""A long, hostile stream through the blocks: is any sample or tag lost, and does memory grow?

Usage: soak.py [SAMPLES], by default a billion. The stream has bursts, retunes, overflows, and runs
of NaN, infinity and zeros. The classifier feeds the router, and the scanner listens beside them.
"""

from __future__ import annotations

import resource
import sys
import threading
from collections import Counter
from typing import Any

import numpy as np
import pmt
from gnuradio import blocks, gr, jed

LAP = 6_000_011
LABELS = ["BPSK", "QPSK"]
MARK, MARK_SPACING = pmt.intern("mark"), 100_003


class Tally(gr.sync_block):
    """Sums the bits of its samples, which no NaN can spoil, and counts each mark."""

    def __init__(self) -> None:
        super().__init__("tally", [np.complex64], [])
        self.samples = self.bits = 0
        self.marks: Counter[int] = Counter()

    def work(self, input_items: list[Any], output_items: list[Any]) -> int:
        samples = input_items[0]
        self.samples += len(samples)
        self.bits += int(samples.view(np.uint32).sum(dtype=np.uint64))
        self.marks.update(
            pmt.to_long(t.value) for t in self.get_tags_in_window(0, 0, len(samples), MARK)
        )
        return len(samples)


def one_lap() -> tuple[np.ndarray, list[Any]]:
    bursts = [
        jed.Emission(
            label, 150_000 + 1_000_000 * at, 60_000, 0.1 * at - 0.25, 0.05, 20, {"pulse": "rrc"}
        )
        for at, label in enumerate(["BPSK", "QPSK", "FSK"] * 2)
    ]
    iq = jed.compose(bursts, LAP, jed.Receiver(dc_offset=2)).iq
    for at, value in enumerate([np.nan, np.inf, 0, -np.inf, 1e30]):
        iq[600_000 + 1_000_000 * at :][: 7 ** (at + 1)] = value
    said = [(at, MARK, pmt.from_long(at)) for at in range(0, LAP, MARK_SPACING)]
    # An overflow repeats the frequency, and a retune changes it.
    for at, frequency in ((0, 1e8), (2_800_000, 1e8), (4_800_000, 2e8)):
        said.append((at, pmt.intern("rx_freq"), pmt.from_double(frequency)))
    return iq, [gr.tag_utils.python_to_tag((*each, pmt.PMT_F)) for each in said]


def soak(laps: int) -> dict[str, Any]:
    iq, tags = one_lap()
    found: Counter[str] = Counter()
    source, head = (
        blocks.vector_source_c(iq, True, 1, tags),
        blocks.head(gr.sizeof_gr_complex, laps * LAP),
    )
    classifier, router = jed.classifier(sample_rate=2.4e6), jed.router(LABELS)
    scanner = jed.scanner(2.4e6, on_signal=lambda signal: found.update([signal.label]))
    flowgraph, tallies = gr.top_block(), [Tally() for _ in range(len(LABELS) + 1)]
    flowgraph.connect(source, head, classifier, router)
    flowgraph.connect(head, scanner)
    for port, tally in enumerate(tallies):
        flowgraph.connect((router, port), tally)

    peaks_mb, done = [], threading.Event()

    def watch() -> None:
        while not done.wait(0.5):
            peaks_mb.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10)

    threading.Thread(target=watch).start()
    try:
        jed.run(flowgraph, classifier, router, scanner)
    finally:
        done.set()
    marks = sum((each.marks for each in tallies), Counter[int]())
    return {
        "samples": sum(each.samples for each in tallies),
        "every sample once": sum(each.bits for each in tallies)
        == laps * int(iq.view(np.uint32).sum(dtype=np.uint64)),
        "every tag once": marks == dict.fromkeys(range(0, LAP, MARK_SPACING), laps),
        "signals a lap": {label: count / laps for label, count in sorted(found.items())},
        "peak MB by quarters": [peaks_mb[(len(peaks_mb) - 1) * part // 4] for part in (1, 2, 3, 4)],
    }


if __name__ == "__main__":
    wanted = float(sys.argv[1]) if len(sys.argv) > 1 else 1e9
    for name, value in soak(-int(-wanted // LAP)).items():
        print(f"{name}: {value}")
