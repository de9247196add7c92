"""Samples a second through each interface on one core, against baselines timed in the same run.

Usage: speed.py [MODEL]. Needs the training extra, to build the baseline.
"""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from gnuradio import blocks, channels, digital, filter, gr, jed
from gnuradio.jed.metadata import Metadata
from gnuradio.jed.training.export import export
from gnuradio.jed.training.networks import build_network

SAMPLES = 1 << 23
BURST = 4096
REPEATS = 3


def best_rate(samples: int, job: Callable[[], object]) -> float:
    def seconds() -> float:
        began = time.perf_counter()
        job()
        return time.perf_counter() - began

    return samples / min(seconds() for _ in range(REPEATS))


def baseline(folder: Path) -> float:
    """The paper's typical LSTM, 2 layers of 256, in ONNX Runtime on 4096-sample chunks."""
    network = build_network(5, "paper", layers=2, hidden=256, dense=256)
    model = export(network, folder / "baseline.onnx", Metadata(tuple(jed.Scenario().labels)))
    frames, state = model.describe(jed.generate("nuisance", 1, 4096).iq), model.initial_state()
    return best_rate(4 * 4096, lambda: [model.advance(frames, state) for _ in range(4)])


def run_chain(*chain: Any) -> None:
    flowgraph = gr.top_block()
    flowgraph.connect(*chain, blocks.null_sink(gr.sizeof_gr_complex))
    flowgraph.start()
    gr.top_block_wait_unlocked(flowgraph._impl)


def through_block(path: Path, **settings: Any) -> None:
    source = blocks.file_source(gr.sizeof_gr_complex, str(path))
    run_chain(source, jed.classifier(**settings))


def stock_generator(samples: int) -> None:
    symbols = np.random.default_rng(0).integers(0, 4, 1 << 16).tolist()
    run_chain(
        blocks.vector_source_b(symbols, True),
        digital.chunks_to_symbols_bc(digital.constellation_qpsk().points()),
        filter.interp_fir_filter_ccf(4, filter.firdes.root_raised_cosine(4, 4, 1, 0.35, 45)),
        channels.channel_model(noise_voltage=0.3, frequency_offset=0.005),
        blocks.head(gr.sizeof_gr_complex, samples),
    )


def our_generator(samples: int) -> None:
    source = jed.signal_source(modulations="QPSK", samples_per_symbol=4)
    run_chain(source, blocks.head(gr.sizeof_gr_complex, samples))


def stream(path: Path, samples: int = SAMPLES, burst: int = BURST, **settings: Any) -> Path:
    jed.generate(jed.Scenario(**settings), samples // burst, burst, seed=404).iq.tofile(path)
    return path


def classifier_rates(folder: Path, model: str) -> dict[str, float]:
    mixed = stream(folder / "mixed.cf32")
    strong = stream(folder / "strong.cf32", modulations="BPSK", snr_db=20)
    narrow = stream(
        folder / "narrow.cf32", burst=1 << 19, samples_per_symbol=48, carrier_offset=0.2
    )
    iq = np.fromfile(mixed, np.complex64)
    command = [
        str(Path(sys.executable).with_name("gr_jed")),
        "classify",
        "--model",
        model,
        "--json",
    ]
    jobs: dict[str, Callable[[], object]] = {
        "block, default rule": lambda: through_block(mixed, model=model),
        "block, Fixed(1024)": lambda: through_block(mixed, model=model, rule="fixed:1024"),
        "block, DeltaThreshold": lambda: through_block(mixed, model=model, rule="delta-threshold"),
        "block, strong BPSK": lambda: through_block(strong, model=model),
        "block, tuning 48 samples a symbol": lambda: through_block(
            narrow, model=model, center=0.2, symbol_rate=1 / 48
        ),
        "block, tuning 4 samples a symbol": lambda: through_block(
            mixed, model=model, center=0.001, symbol_rate=1 / 4
        ),
        "library": lambda: jed.classify(iq, model=model),
        "command line, with start-up": lambda: subprocess.run(
            [*command, str(mixed)], check=True, stdout=subprocess.DEVNULL
        ),
    }
    rates = {name: best_rate(SAMPLES, job) for name, job in jobs.items()}
    rates["library, 4096 samples"] = best_rate(4096, lambda: jed.classify(iq[:4096], model=model))
    rates["library, paper model"] = best_rate(
        1 << 18, lambda: jed.classify(iq[: 1 << 18], model="paper")
    )
    return rates


def show(rates: dict[str, float]) -> None:
    reference = next(iter(rates.values()))
    for name, rate in rates.items():
        print(f"{name:38}{rate / 1e6:8.3f} MS/s{rate / reference:8.1f} x")


def main(model: str = "nuisance") -> None:
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        show({"baseline, LSTM 2 x 256": baseline(folder), **classifier_rates(folder, model)})
    samples = 4 * SAMPLES
    stock = best_rate(samples, lambda: stock_generator(samples))
    ours = best_rate(samples, lambda: our_generator(samples))
    show({"stock generator chain": stock, "signal_source": ours})


if __name__ == "__main__":
    main(*sys.argv[1:])
