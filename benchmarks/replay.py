"""Running `gr_jed live` on the tests' SoapySDR driver, which replays files. It needs g++."""

from __future__ import annotations

import json
import os
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
from gnuradio import jed
from timing import GR_JED

LOOP = 1 << 21


def live(folder: Path, options: str, band: Path | None = None) -> list[dict[str, Any]]:
    """Its events, on the file air.cf32 in that folder."""
    source, module = Path(__file__).parents[1] / "tests/soapy_replay.cc", folder / "libjedreplay.so"
    if not module.exists():
        subprocess.run(
            ["g++", "-O2", "-shared", "-fPIC", source, "-o", module, "-lSoapySDR"], check=True
        )
    replay = {
        "SOAPY_SDR_PLUGIN_PATH": folder,
        "JED_REPLAY_FILE": folder / "air.cf32",
        "JED_REPLAY_BAND": band or "",
    }
    command = [GR_JED, "live", "--scan", "--json", "--device", "driver=jedreplay", *options.split()]
    environment = os.environ | {name: str(value) for name, value in replay.items()}
    output = subprocess.run(command, env=environment, capture_output=True, check=True).stdout
    return [json.loads(line) for line in output.splitlines()]


def steady_band(folder: Path, signals: list[tuple[float, str, float]], seed: int = 0) -> Path:
    """Write signals, each as its RF, label and samples a symbol, at 20 dB in noise of 0.01."""
    lines = []
    for number, (frequency, label, samples) in enumerate(signals):
        still = {
            "placement": 0,
            "carrier_offset": 0,
            "doppler": 0,
            "dc_offset": 0,
            "iq_imbalance": 0,
        }
        shape = (
            {"pulse": "rrc"}
            if label[-3:] in ("PSK", "QAM")
            else {"pulse": "gaussian", "rolloff": 0.5}
        )
        settings = {"samples_per_symbol": samples, "snr_db": np.inf, **still, **shape}
        made = jed.generate(
            jed.Scenario("general", modulations=label, **settings), 1, LOOP, seed=seed + number
        )
        (made.iq[0] * np.float32(0.1 * made.truth["bandwidth"][0] ** 0.5)).tofile(
            folder / f"{number}.cf32"
        )
        lines.append(f"{frequency} {folder / f'{number}.cf32'}\n")
    (folder / "band.txt").write_text("".join(lines))
    return folder / "band.txt"
