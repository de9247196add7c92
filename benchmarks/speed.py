"""Samples a second through each interface on one core, against baselines timed in the same run.

Usage: speed.py [PEER.onnx]. Needs the training extra, to build the baseline.
"""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import holding
import numpy as np
import soundfile
from gnuradio import blocks, channels, digital, filter, gr, jed
from gnuradio.jed.training import Metadata, export
from gnuradio.jed.training.networks import build_network
from timing import GR_JED, best_rate

SAMPLES = 1 << 22
BURST = 4096


def baseline(folder: Path) -> float:
    """The paper's typical LSTM, 2 layers of 256, in ONNX Runtime on 4096-sample chunks."""
    network = build_network(5, "paper", layers=2, hidden=256, dense=256)
    model = export(network, folder / "baseline.onnx", Metadata(tuple(jed.Scenario().labels)))
    frames, state = model.describe(jed.generate("nuisance", 1, 4096).iq), model.initial_state()
    return best_rate(4 * 4096, lambda: [model.advance(frames, state) for _ in range(4)])


def run_chain(*chain: Any) -> None:
    flowgraph = gr.top_block()
    flowgraph.connect(*chain, blocks.null_sink(gr.sizeof_gr_complex))
    flowgraph.run()


def through_block(path: Path, model: str = "nuisance", **settings: Any) -> None:
    source = blocks.file_source(gr.sizeof_gr_complex, str(path))
    run_chain(source, jed.classifier(model, **settings))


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


def stream(path: Path, burst: int = BURST, **settings: Any) -> Path:
    jed.generate(jed.Scenario(**settings), SAMPLES // burst, burst, seed=404).iq.tofile(path)
    return path


def general_rates(folder: Path) -> dict[str, float]:
    """With no hints. The cost follows the tuned samples, so the fewest a symbol are the slowest."""
    qpsk: dict[str, Any] = {"modulations": "QPSK", "snr_db": 20, "burst": SAMPLES}
    streams = {
        "every class, a new one each 65,536": stream(folder / "a.cf32", 1 << 16, preset="general"),
        "QPSK, 8 samples a symbol": stream(folder / "b.cf32", samples_per_symbol=8, **qpsk),
        "QPSK, 4 samples a symbol": stream(folder / "c.cf32", samples_per_symbol=4, **qpsk),
        "QPSK, 2 samples a symbol": stream(folder / "d.cf32", samples_per_symbol=2, **qpsk),
        "weak, a new one each 4096": stream(folder / "e.cf32"),
        "noise": stream(folder / "f.cf32", modulations="noise"),
    }
    holding.changing(SAMPLES // holding.TURN // holding.RATE, 404)[0].tofile(folder / "g.cf32")
    streams["a change each 2048 symbols"] = folder / "g.cf32"
    jobs: dict[str, Callable[[], object]] = {
        f"block, {name}": partial(through_block, path, model="general")
        for name, path in streams.items()
    }
    iq, command = (
        np.fromfile(folder / "a.cf32", np.complex64),
        [GR_JED, "classify", str(folder / "a.cf32")],
    )
    jobs["library, every class"] = lambda: jed.classify(iq)
    jobs["command line, with start-up"] = partial(
        subprocess.run, command, check=True, stdout=subprocess.DEVNULL
    )
    rates = {name: best_rate(SAMPLES, job) for name, job in jobs.items()}
    return rates | {"library, one burst": best_rate(1 << 14, lambda: jed.classify(iq[: 1 << 14]))}


def stream_rates(folder: Path) -> dict[str, float]:
    """Long streams, on every core."""
    samples, rates = 8 * SAMPLES, {}
    for stream_rate in (10e6, 20e6):
        scenario = jed.Scenario(
            "general", modulations="QPSK", samples_per_symbol=stream_rate / 43e3, rolloff=0.35
        )
        jed.generate(scenario, 1, samples, seed=404).iq.tofile(folder / "narrow.cf32")
        job = partial(through_block, folder / "narrow.cf32", model="general")
        rates[f"block, 50 kHz in {stream_rate / 1e6:.0f} MS/s"] = best_rate(samples, job)
    pairs = 0.2 * np.fromfile(folder / "narrow.cf32", np.float32).reshape(-1, 2)
    (pairs * 128 + 127.5).astype("u1").tofile(folder / "a.cu8")
    soundfile.write(folder / "iq.wav", pairs, 48_000)
    soundfile.write(folder / "audio.wav", pairs[:, 0], 48_000)
    for name in ("narrow.cf32", "a.cu8", "iq.wav", "audio.wav"):
        recording = jed.open_recording(folder / name)
        rates[f"reading {name}"] = best_rate(samples, partial(read_all, recording))
    source = partial(jed.recording_source, folder / "a.cu8")
    return rates | {"recording_source, cu8": best_rate(samples, lambda: run_chain(source()))}


def read_all(recording: Any) -> None:
    for _ in recording.chunks():
        pass


def nuisance_rates(folder: Path) -> dict[str, float]:
    mixed = stream(folder / "mixed.cf32")
    strong = stream(folder / "strong.cf32", modulations="BPSK", snr_db=20)
    narrow = stream(folder / "narrow.cf32", 1 << 18, samples_per_symbol=48, carrier_offset=0.2)
    wide = stream(folder / "wide.cf32", 1 << 15, samples_per_symbol=4)
    iq = np.fromfile(mixed, np.complex64)
    command = [GR_JED, "classify", "--model", "nuisance", "--json", str(mixed)]
    jobs: dict[str, Callable[[], object]] = {
        "block": lambda: through_block(mixed),
        "block, OptimalStop(0.1)": lambda: through_block(mixed, rule="optimal:0.1"),
        "block, Fixed(1024)": lambda: through_block(mixed, rule="fixed:1024"),
        "block, DeltaThreshold()": lambda: through_block(mixed, rule="delta-threshold"),
        "block, strong BPSK": lambda: through_block(strong),
        "block, tuning 4 samples a symbol": lambda: through_block(wide, symbol_rate=1 / 4),
        "block, tuning 48 samples a symbol": lambda: through_block(
            narrow, center=0.2, symbol_rate=1 / 48
        ),
        "block and signal_source, burst tags": lambda: run_chain(
            jed.signal_source(seed=404),
            blocks.head(gr.sizeof_gr_complex, SAMPLES),
            jed.classifier("nuisance", burst_tag="jed_truth"),
        ),
        "library": lambda: jed.classify(iq, model="nuisance"),
        "command line, with start-up": lambda: subprocess.run(
            command, check=True, stdout=subprocess.DEVNULL
        ),
    }
    rates = {name: best_rate(SAMPLES, job) for name, job in jobs.items()}
    rates["library, one burst"] = best_rate(
        BURST, lambda: jed.classify(iq[:BURST], model="nuisance")
    )
    rates["library, paper model"] = best_rate(
        1 << 18, lambda: jed.classify(iq[: 1 << 18], model="paper")
    )
    return rates


def peer_rates(path: str) -> dict[str, float]:
    """The peer in ONNX Runtime alone, with no engine or block around it."""
    model, iq = jed.load_model(path), jed.generate("nuisance", 1, 1 << 18, seed=404).iq
    frames, state = model.describe(iq), model.initial_state()

    def run(windows: int) -> None:
        for at in range(0, frames.shape[1], windows):
            model.advance(frames[:, at : at + windows], state)

    return {f"peer, {n} windows a call": best_rate(iq.size, partial(run, n)) for n in (1, 16)}


def show(rates: dict[str, float]) -> None:
    reference = next(iter(rates.values()))
    for name, rate in rates.items():
        print(f"{name:44}{rate / 1e6:8.3f} MS/s{rate / reference:8.1f} x")


def main(peer: str | None = None) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        streams = stream_rates(folder)
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
        reference = {"baseline, LSTM 2 x 256": baseline(folder)}
        for title, rates in (
            ("Long streams, on every core", streams),
            ("general", general_rates(folder)),
            ("nuisance", nuisance_rates(folder) | (peer_rates(peer) if peer else {})),
        ):
            print(title)
            show(reference | rates)
    samples = 8 * SAMPLES
    stock = best_rate(samples, lambda: stock_generator(samples))
    ours = best_rate(samples, lambda: our_generator(samples))
    show({"stock generator chain": stock, "signal_source": ours})


if __name__ == "__main__":
    main(*sys.argv[1:])
