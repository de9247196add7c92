"""Makes a data set in the style of RadioML 2016.10a, with GNU Radio's blocks.

Usage: radioml_style.py OUT.npz LENGTH ROWS [SEED], for ROWS of each class at each SNR.

It has that set's 11 classes and their names, 8 samples a symbol, and its channel: Rician fading on
three paths, with a wandering carrier and clock. Two of that set's faults are left out. SNR here is
truly signal over noise in the whole band, and AM-SSB has a signal in it. Speech is stood in for
by noise with resonances and pauses.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from gnuradio import analog, blocks, channels, digital, gr
from gnuradio import filter as filters
from scipy import signal

SAMPLE_RATE, AUDIO_RATE, SAMPLES_PER_SYMBOL = 200e3, 40e3, 8
SNRS_DB = range(-20, 20, 2)
RUN, SETTLING = 4096, 512  # samples through one channel, and those dropped before them


def linear(points: Any) -> Callable[[np.random.Generator], list[Any]]:
    def chain(random: np.random.Generator) -> list[Any]:
        taps = filters.firdes.root_raised_cosine(1, SAMPLES_PER_SYMBOL, 1, 0.35, 89)
        return [
            blocks.vector_source_b(random.integers(len(points), size=RUN // 4).tolist()),
            digital.chunks_to_symbols_bc(np.asarray(points, complex).tolist()),
            filters.interp_fir_filter_ccf(SAMPLES_PER_SYMBOL, taps),
        ]

    return chain


def square(side: int) -> Any:
    levels = np.arange(1 - side, side, 2)
    return (levels + 1j * levels[:, None]).ravel()


def bits(random: np.random.Generator, values: int = 2) -> Any:
    return blocks.vector_source_b(random.integers(values, size=RUN // 4).tolist())


def speech(random: np.random.Generator) -> Any:
    """It is in a pause, where only the room is heard, a fifth of the time."""
    audio = random.standard_normal(RUN)
    for low, high in ((250, 800), (800, 2500)):
        audio += 8 * signal.lfilter(
            *signal.iirpeak(random.uniform(low, high), 6, AUDIO_RATE), audio
        )
    audio = signal.lfilter(*signal.butter(4, 4000, fs=AUDIO_RATE), audio)
    level = 0.01 if random.random() < 0.2 else random.uniform(0.1, 0.35)
    return blocks.vector_source_f((level * audio / audio.std()).tolist())


def upsampled(random: np.random.Generator) -> list[Any]:
    return [speech(random), filters.rational_resampler_fff(int(SAMPLE_RATE / AUDIO_RATE), 1)]


CLASSES: dict[str, Callable[[np.random.Generator], list[Any]]] = {
    "BPSK": linear([1, -1]),
    "QPSK": linear(1j ** np.arange(4)),
    "8PSK": linear(1j ** (np.arange(8) / 2)),
    "PAM4": linear([-3, -1, 1, 3]),
    "QAM16": linear(square(4)),
    "QAM64": linear(square(8)),
    "GFSK": lambda random: [bits(random, 256), digital.gfsk_mod(SAMPLES_PER_SYMBOL, 0.1, 0.35)],
    "CPFSK": lambda random: [bits(random), analog.cpfsk_bc(0.5, 1, SAMPLES_PER_SYMBOL)],
    "WBFM": lambda random: [speech(random), analog.wfm_tx(AUDIO_RATE, SAMPLE_RATE, max_dev=25e3)],
    "AM-DSB": lambda random: [
        *upsampled(random),
        blocks.add_const_ff(1),
        blocks.float_to_complex(),
    ],
    "AM-SSB": lambda random: [*upsampled(random), filters.hilbert_fc(401)],
}


def through(*chain: Any) -> np.ndarray:
    graph, sink = gr.top_block(), blocks.vector_sink_c()
    graph.connect(*chain, sink)
    graph.run()
    return np.array(sink.data(), np.complex64)


def one_run(label: str, snr_db: float, random: np.random.Generator) -> np.ndarray:
    length = RUN + 2 * SETTLING
    sent = through(*CLASSES[label](random))[SETTLING:][:length]
    sent *= np.exp(2j * np.pi * random.random()) / np.sqrt(np.mean(np.abs(sent) ** 2))
    paths = np.array([1, 0.8, 0.3])
    channel = channels.dynamic_channel_model(
        *(SAMPLE_RATE, 0.01, 50, 0.01, 500),  # how the clock and the carrier wander, in Hz
        *(8, 1, True, 4, [0, 0.9, 1.7], (paths / np.linalg.norm(paths)).tolist(), 8),
        10 ** (-snr_db / 20),
        int(random.integers(1, 2**31)),
    )
    first = SETTLING // 2 + int(random.integers(SETTLING // 2))
    return through(blocks.vector_source_c(sent), channel)[first:][:RUN]


def make(path: str, length: int, rows: int, seed: int = 0) -> None:
    random, iq = np.random.default_rng([seed, length]), []
    kinds = [(label, snr_db) for label in CLASSES for snr_db in SNRS_DB]
    for kind in kinds:
        runs = [one_run(*kind, random) for _ in range(-(-rows * length // RUN))]
        iq.append(np.concatenate(runs).reshape(-1, length)[:rows])
    labels, snrs = (np.repeat(column, rows) for column in zip(*kinds, strict=True))
    np.savez(path, iq=np.concatenate(iq), label=labels, snr=snrs)


if __name__ == "__main__":
    make(sys.argv[1], *map(int, sys.argv[2:]))
