"""Write test signals to a file: SigMF with the truth as annotations, a data set, or raw samples."""

from __future__ import annotations

import json
import math
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import SettingError, check_count, check_sample_rate
from ..files import atomic_write, refuse_existing
from .options import add_signal_options, number, signal_settings, whole_number

if TYPE_CHECKING:
    from ..synthesis.scenario import Bursts

BATCH_SAMPLES = 1 << 20
LONGEST_BURST, MOST_BURSTS = 1 << 27, 1_000_000
ENDINGS = ".sigmf-data, .npz, .cf32, .cs16, .cs8 or .cu8"
INTEGER_LEVEL = 0.2  # of full scale, which leaves the peaks 14 dB


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("file", type=Path, metavar="FILE", help=f"ends in {ENDINGS}")
    add("--bursts", type=whole_number, default=10, help="how many (default 10)")
    add(
        "--burst-length",
        type=whole_number,
        default=4096,
        metavar="N",
        help="samples (default 4096)",
    )
    add("--rate", type=number, metavar="HZ", help="a sample rate to note in SigMF metadata")
    add_signal_options(parser)


def run(options: Namespace) -> None:
    from ..datasets.arrays import write_npz
    from ..recordings import SIGMF_PAIR
    from ..recordings.raw import EXTENSIONS, encode
    from ..recordings.sigmf import new_metadata
    from ..synthesis.scenario import Scenario, generate

    scenario = Scenario(options.scenario, **signal_settings(options))
    count, length, suffix = options.bursts, options.burst_length, options.file.suffix.lower()
    check_count("bursts", count, 1, MOST_BURSTS)
    check_count("burst_length", length, 1, LONGEST_BURST)
    if options.rate is not None:
        check_sample_rate("rate", options.rate)
    if suffix in SIGMF_PAIR:
        meta, data = (options.file.with_suffix(each) for each in SIGMF_PAIR)
        refuse_existing(meta)
    elif suffix in (*EXTENSIONS, ".npz"):
        meta, data = None, options.file
    else:
        raise SettingError(f"{options.file} must end in {ENDINGS}")

    format, annotations = EXTENSIONS.get(suffix, "cf32"), []
    batch = max(1, BATCH_SAMPLES // length)
    firsts = range(0, count, batch)
    batches = (
        generate(scenario, min(batch, count - first), length, seed=options.seed, first=first)
        for first in firsts
    )
    with atomic_write(data, replace=False) as file:
        if suffix == ".npz":
            write_npz(file, (count, length), batches)
        for first, bursts in zip(firsts, batches, strict=False):
            file.write(encode(bursts.iq if format[1] == "f" else bursts.iq * INTEGER_LEVEL, format))
            if meta:
                annotations += _annotations(bursts, first)
        if meta:
            file.flush()  # a full disk then leaves no metadata without its samples
            with atomic_write(meta, replace=False) as meta_file:
                fields = new_metadata(options.rate) | {"annotations": annotations}
                meta_file.write(json.dumps(fields, indent=1).encode())
    print(f"Wrote {count} bursts of {length} samples to {data}")


def _annotations(bursts: Bursts, first: int) -> list[dict[str, Any]]:
    count, length = bursts.iq.shape
    truth = {name: column.tolist() for name, column in bursts.truth.items()}
    labels = truth.pop("label")
    return [
        {
            "core:sample_start": (first + row) * length,
            "core:sample_count": length,
            "core:label": labels[row],
            # JSON has no infinity, so a burst without noise has no SNR.
            **{f"jed:{name}": each[row] for name, each in truth.items() if each[row] != math.inf},
        }
        for row in range(count)
    ]
