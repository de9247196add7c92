"""How well `general` learns a class from 20 bursts, and what that costs the old ones.

Usage: new_class.py [LABEL [SEED]]. LABEL is one of the synthesiser's that `general` lacks.
"""

from __future__ import annotations

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from general import answers, by_class, share
from gnuradio import jed

BURSTS, BURST_LENGTH = 20, 30_000
HELD_OUT, OLD_OF_EACH = 300, 100


def main(label: str = "8QAM", seed: str = "1") -> None:
    bursts = jed.generate(
        jed.Scenario("general", modulations=label), BURSTS, BURST_LENGTH, seed=int(seed)
    )
    with tempfile.TemporaryDirectory() as folder:
        # Under another name, as a user's own signal would be.
        np.savez(f"{folder}/mine.npz", iq=bursts.iq, label=["mine"] * BURSTS)
        command = [
            str(Path(sys.executable).with_name("gr_jed")),
            "train",
            "--data",
            "mine.npz",
            "--from",
            "general",
        ]
        began = time.perf_counter()
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
        print(f"Learned {label} in {time.perf_counter() - began:.0f} s")
        model = jed.load_model(f"{folder}/mine.onnx")
    print(
        "Fresh bursts",
        share(answers(model, HELD_OUT, int(seed) + 1, modulations=label)["mine"], HELD_OUT),
    )
    before, after = (
        {name: given[name] for name, given in by_class(each, OLD_OF_EACH, int(seed) + 1).items()}
        for each in (jed.load_model(), model)
    )
    total, worst = (
        OLD_OF_EACH * len(before),
        min(before, key=lambda name: after[name] - before[name]),
    )
    print(f"Old classes {sum(before.values()) / total:.1%}, then {sum(after.values()) / total:.1%}")
    print(
        f"The one that fell most: {worst}, from {before[worst]} to {after[worst]} of {OLD_OF_EACH}"
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
