"""Writes TorchSig's signals for foreign.py to judge. Run it in an environment of TorchSig's own.

Usage: torchsig_signals.py FOLDER [COUNT] [SEED]. Each class gets COUNT signals with all of
TorchSig's wireless impairments, and COUNT with none. They are all but noiseless.
"""

from __future__ import annotations

import sys
from pathlib import Path

import numpy as np
from torchsig.datasets.datasets import TorchSigIterableDataset
from torchsig.signals.signal_lists import TorchSigSignalLists
from torchsig.transforms.impairments import Impairments
from torchsig.utils.defaults import TorchSigDefaults

LENGTH, WIRELESS = 1 << 15, 2
SETTINGS = {
    "num_iq_samples_dataset": LENGTH,
    "signal_duration_in_samples_min": LENGTH,
    "signal_duration_in_samples_max": LENGTH,
    # Its intermodulation grows with the level, which this keeps at that of a 20 dB signal.
    "noise_power_db": -40,
    "snr_db_min": 60,
    "snr_db_max": 60,
    "bandwidth_min": 1_000_000,
    "bandwidth_max": 2_500_000,
    "signal_center_freq_min": -1_000_000,
    "signal_center_freq_max": 1_000_000,
}


def signals_of(name: str, is_impaired: bool, count: int, seed: int) -> list[np.ndarray]:
    faults = Impairments(WIRELESS)
    data = TorchSigIterableDataset(
        metadata=TorchSigDefaults().default_dataset_metadata | SETTINGS,
        signal_generators=[name],
        transforms=[faults.dataset_transforms] * is_impaired,
        component_transforms=[faults.signal_transforms] * is_impaired,
        seed=seed,
    )
    kept: list[np.ndarray] = []
    while len(kept) < count:
        made = next(data)
        # OFDM without a prefix is Gaussian noise.
        if made.component_signals[0].get_full_metadata().get("has_cyclic_prefix", True):
            kept.append(made.data.astype(np.complex64))
    return kept


def main(folder: str, count: str = "10", seed: str = "2027") -> None:
    Path(folder).mkdir(parents=True, exist_ok=True)
    for number, name in enumerate(TorchSigSignalLists.all_signals):
        clean, impaired = (
            signals_of(name, each, int(count), 1000 * int(seed) + number) for each in (False, True)
        )
        np.savez(Path(folder) / f"{name}.npz", clean=clean, impaired=impaired)


if __name__ == "__main__":
    main(*sys.argv[1:])
