"""`general` on signals from generators that are not ours, with no hints. It never trains on them.

Usage: foreign.py TEST [--model M] [--count N] [--seed S] [--folder F]. The test `torchsig` reads
the folder that torchsig_signals.py wrote. SNR is within the band that holds 99% of the power.
"""

from __future__ import annotations

import argparse
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from gnuradio import blocks, channels, digital, dtv, gr, jed
from gnuradio import filter as filters
from scipy import signal
from tally import Tally, answer, parser_for, share

SYMBOLS = 6000
MODULATORS: dict[str, Callable[[int], Any]] = {
    "BPSK": lambda rate: digital.generic_mod(digital.constellation_bpsk().base(), False, rate),
    "QPSK": lambda rate: digital.generic_mod(digital.constellation_qpsk().base(), False, rate),
    "8PSK": lambda rate: digital.generic_mod(digital.constellation_8psk().base(), False, rate),
    "16QAM": lambda rate: digital.generic_mod(digital.constellation_16qam().base(), False, rate),
    "MSK": lambda rate: digital.gmsk_mod(rate),
    "FSK": lambda rate: digital.gfsk_mod(rate, np.pi / rate),
}
# TorchSig's names, with our labels for them (* for the same) and their families.
# GFSK's index runs up to MSK's.
TORCHSIG = [
    (r"[bq8]psk", "*", "PSK"),
    (r"(16|64|256)qam", "*", "QAM"),
    (r"(16|32)apsk", "*", "APSK"),
    (r"32qam(_cross)?", "32QAM", "QAM"),
    (r"128qam_cross", "128QAM", "QAM"),
    (r"\d+psk", "", "PSK"),
    (r"\d+qam(_cross)?", "", "QAM"),
    (r"\d+ask", "ASK", "ASK"),
    (r"ook|adsb.*", "OOK", "ASK"),
    (r"2fsk", "FSK", "FSK"),
    (r"2gfsk|btle", "FSK MSK", "FSK"),
    (r"2g?msk|gsm", "MSK", "FSK"),
    (r"zigbee", "MSK OQPSK", "FSK PSK"),
    (r"4g?[fm]sk|dmr|p25", "4FSK", "FSK"),
    (r"(8|16)g?[fm]sk", "MFSK", "FSK"),
    (r"ofdm.*|80211a", "OFDM", "OFDM"),
    (r"dvbs2", "QPSK 8PSK 16APSK 32APSK", "PSK APSK"),
    (r"lora|chirpss", "LoRa", "chirp"),
    (r"lfm-radar", "chirp", "chirp"),
    (r"lfm-data", "", "chirp"),
    (r"fm", "FM", "analogue"),
    (r"am-.*", "", "analogue"),  # these carry noise, which leaves them nothing to be known by
    (r"tone", "CW", "carrier"),
]
SURE = 0.9


def with_noise(iq: np.ndarray, snr_db: float, random: np.random.Generator) -> np.ndarray:
    spectrum = np.fft.fftshift(
        signal.welch(iq, nperseg=1024, return_onesided=False, detrend=False)[1]
    )
    low, high = np.searchsorted(spectrum.cumsum() / spectrum.sum(), [0.005, 0.995])
    density = np.mean(np.abs(iq) ** 2) / ((high - low + 1) / len(spectrum)) / 10 ** (snr_db / 10)
    return iq + np.sqrt(density / 2) * random.normal(size=(len(iq), 2)).view(complex)[:, 0]


def run_chain(data: np.ndarray, *chain: Any, length: int) -> np.ndarray:
    graph, sink = gr.top_block(), blocks.vector_sink_c()
    graph.connect(blocks.vector_source_b(data.tolist(), True), *chain, blocks.head(8, length), sink)
    graph.run()
    return np.array(sink.data())


def shifted(iq: np.ndarray, reach: float, random: np.random.Generator) -> np.ndarray:
    return iq * np.exp(2j * np.pi * random.uniform(-reach, reach) * np.arange(len(iq)))


def fading(model: jed.Model, options: argparse.Namespace) -> None:
    """At 15 dB, through three Rayleigh paths over 1.7 symbols."""
    random = np.random.default_rng(options.seed)
    for doppler in (1e-5, 1e-4, 1e-3):
        tally = Tally()
        for label, modulator in list(MODULATORS.items()) * options.count:
            rate = int(random.choice([4, 8]))
            delays, seed = [0, 0.9 * rate, 1.7 * rate], int(random.integers(1, 2**31))
            paths = channels.selective_fading_model(
                8, doppler / rate, False, 4, seed, delays, [1, 0.8, 0.5], 2 * rate + 8
            )
            data = random.integers(0, 256, SYMBOLS)
            iq = run_chain(data, modulator(rate), paths, length=SYMBOLS * rate)
            iq = shifted(with_noise(iq, 15, random), 0.1, random)
            tally.add(label, answer(jed.classify(iq, model=model)), [label])
        print(f"Doppler of {doppler:g} symbol rates: {tally}", flush=True)


def television(model: jed.Model, options: argparse.Namespace) -> None:
    """gr-dtv's DVB-T and DVB-S2, at 20 dB."""
    random, tally = np.random.default_rng(options.seed), Tally()
    satellite = {"QPSK": 4, "8PSK": 8, "16APSK": 16, "32APSK": 32}
    for number in range(options.count):
        for label, points in satellite.items():
            kind = dtv.FECFRAME_NORMAL, dtv.C3_4, getattr(dtv, f"MOD_{label}")
            chain: tuple[Any, ...] = (
                dtv.dvbs2_modulator_bc(*kind, dtv.INTERPOLATION_OFF),
                dtv.dvbs2_physical_cc(*kind, dtv.PILOTS_ON, 0),
                filters.fir_filter_ccf(1, filters.firdes.root_raised_cosine(1, 2, 1, 0.2, 101)),
            )
            iq = run_chain(random.integers(0, points, 50_000), *chain, length=40_000)
            iq = with_noise(signal.resample_poly(iq, 2, 1), 20, random)
            tally.add(label, answer(jed.classify(shifted(iq, 0.1, random), model=model)), [label])
        mode, size, used = (dtv.T8k, 8192, 6048) if number % 2 else (dtv.T2k, 2048, 1512)
        guard, part = [(dtv.GI_1_32, 32), (dtv.GI_1_8, 8), (dtv.GI_1_4, 4)][number % 3]
        chain = (
            blocks.stream_to_vector(1, used),
            dtv.dvbt_map(used, dtv.MOD_64QAM, dtv.NH, mode, 1),
            dtv.dvbt_reference_signals(
                8, used, size, dtv.MOD_64QAM, dtv.NH, dtv.C2_3, dtv.C2_3, guard, mode, 1, 0
            ),
            digital.ofdm_cyclic_prefixer(size, size + size // part, 0, ""),
        )
        iq = with_noise(
            run_chain(random.integers(0, 64, 99_991), *chain, length=300_000), 20, random
        )
        tally.add(f"DVB-T {size} 1/{part}", answer(jed.classify(iq, model=model)), ["OFDM"])
    print(tally)


def torchsig(model: jed.Model, options: argparse.Namespace) -> None:
    random, named, families, answers = np.random.default_rng(options.seed), Tally(), Tally(), 0
    for path in sorted(Path(options.folder).glob("*.npz")):
        labels, kin = next(rest for pattern, *rest in TORCHSIG if re.fullmatch(pattern, path.stem))
        accepted = labels.replace("*", path.stem.upper()).split()
        with np.load(path) as made:
            for iq in made["impaired"] if accepted else []:
                given = answer(jed.classify(with_noise(iq, 20, random), model=model))
                named.add(path.stem, given, accepted)
            for iq in made["clean"]:
                answers += 1
                rows = jed.pool_bursts(jed.classify(with_noise(iq, 5, random), model=model), model)
                row = max(rows, key=lambda each: each.count, default=None)
                if row and row.label != "unknown" and row.confidence >= SURE:
                    families.add(path.stem, row.family or row.label, kin.split())
    print(f"Impaired, at 20 dB: {named}")
    print(f"Clean, at 5 dB: {share(families.total, answers)} are sure. Their family is {families}")


TESTS = {test.__name__: test for test in (fading, television, torchsig)}

if __name__ == "__main__":
    parser = parser_for(__doc__, TESTS, count=30)
    parser.add_argument("--folder", default="torchsig")
    options = parser.parse_args()
    TESTS[options.test](jed.load_model(options.model), options)
