"""Seeded mutations of a good input for every parser. Only a JedError may come of one.

test_robustness.py runs a few of each. For a long run: python tests/fuzzing.py 5000
"""

import json
import random
import re
import struct
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pmt
import soundfile
from gnuradio import jed
from gnuradio.jed.datasets import Split, open_dataset
from gnuradio.jed.metadata import Metadata
from gnuradio.jed.recordings.merging import merge
from gnuradio.jed.recordings.names import read_name
from gnuradio.jed.rules import as_rule, parse_rule
from gnuradio.jed.spatial.tables import read_columns
from gnuradio.jed.tiling import ImageMetadata
from gnuradio.jed.training.images import load_image_recipe
from gnuradio.jed.training.recipe import load_recipe
from gnuradio.jed.units import si_count, si_number

STORED = Path(__file__).parent / "stored"
ODD = [
    "-1",
    "0",
    "1e400",
    "nan",
    "1e18",
    "0.5",
    "null",
    "[]",
    "{}",
    '""',
    '"x"',
    "true",
    "[[1]]",
    "9" * 30,
    "é",
]
IQ = np.exp(0.3j * np.arange(600)).astype(np.complex64)
META = {
    "global": {
        "core:datatype": "cf32_le",
        "core:sample_rate": 1e6,
        "core:offset": 0,
        "core:num_channels": 1,
        "core:extensions": [{"name": "a"}],
    },
    "captures": [
        {"core:sample_start": 0, "core:frequency": 1e8, "core:datetime": "2027-01-02T03:04:05Z"},
        {"core:sample_start": 300, "core:header_bytes": 8, "core:global_index": 300},
    ],
    "annotations": [
        {
            "core:sample_start": 5,
            "core:sample_count": 90,
            "core:label": "a",
            "core:generator": "gr_jed scan",
            "core:freq_lower_edge": 1e8,
            "core:freq_upper_edge": 1.001e8,
        }
    ],
}


def mutated(good, chance, is_binary):
    if is_binary:
        damaged = bytearray(good)
        for _ in range(chance.randint(1, 3)):
            at = chance.randrange(min(len(good), chance.choice([64, 160, len(good)])))
            damaged[at] = chance.choice([0, 1, 127, 255, chance.randrange(256)])
        return bytes(damaged[: chance.choice([None, None, chance.randrange(len(good))])])
    pieces = re.findall(rb'"[^"]*"|[-\w.]+|.|\n', good)
    for _ in range(chance.randint(1, 2)):
        words = [at for at, each in enumerate(pieces) if re.search(rb"\w", each)] or [0]
        at = chance.choice(words) if chance.random() < 0.8 else chance.randrange(len(pieces))
        pieces[at] = chance.choice([*(each.encode() for each in ODD), b"", chance.choice(pieces)])
    return b"".join(pieces)


def read_whole(path):
    recording = jed.open_recording(path)
    for first, _ in recording.chunks(0, 10**5):
        recording.anchor_at(first).time_at(first)
    recording.annotations()
    if stored := recording.sigmf:
        signal = jed.Signal(start=9, count=80, label="a", confidence=1, center=0.1, bandwidth=0.1)
        merge(path, stored.meta, jed.open_recording(path, frequency=5), [signal], is_own=False)


def recorders_files(wav):
    """Headers that SDR programs write, with a few samples each."""
    auxi = b"auxi" + struct.pack("<I8H16xI", 36, 2027, 1, 6, 2, 3, 4, 5, 0, 10**8)
    header = {"version": 0, "rx_rate": 1e6, "size": 8, "type": 5, "cplx": True}
    header = pmt.to_pmt(header)
    for key, value in {
        "rx_time": pmt.make_tuple(pmt.from_uint64(10**9), pmt.from_double(0.5)),
        "strt": pmt.from_uint64(150),
        "bytes": pmt.from_uint64(64),
    }.items():
        header = pmt.dict_add(header, pmt.intern(key), value)
    return {
        "auxi.wav": wav[:36] + auxi + wav[36:],
        "meta.cfile": 3 * (pmt.serialize_str(header) + b"\6" + IQ[:8].tobytes()),
        "a.sdriq": struct.pack("<IQQI8x", 48_000, 10**8, 10**12, 16) + bytes(range(64)),
    }


def read_table(path):
    with read_columns(path, {"x": "m", "y": "m"}) as rows:
        assert np.isfinite(rows).all()


def use_metadata(path):
    metadata = Metadata.from_json(text_of(path))
    rule = as_rule(None, metadata)
    even = np.full((2, len(metadata.labels)), 1 / len(metadata.labels), np.float32)
    rule.limit(metadata)
    rule.watch(metadata)(metadata.stop.calibrate(even, 0) if metadata.stop else even)


def text_of(path):
    return path.read_text(errors="replace")


def parsers(folder):
    """Each file's name, a good content and what reads it."""
    IQ.tofile(folder / "a.sigmf-data")
    soundfile.write(folder / "a.wav", IQ.view(np.float32).reshape(-1, 2), 48_000)
    np.save(folder / "a.npy", IQ)
    np.savez(folder / "a.npz", iq=IQ.reshape(4, -1), label=list("abab"))
    kiwi = b"kiwi\x0a\0\0\0" + bytes(10) + b"data\x40\0\0\0" + bytes(range(64))
    kiwi = (folder / "a.wav").read_bytes()[:36] + 3 * kiwi
    recipes = Path(jed.__file__).parent / "training/recipes"
    texts = {
        "a.sigmf-meta": (json.dumps(META), read_whole),
        "b.TXT": (
            "sample_rate=500000\ncenter_frequency=433920000\n",
            lambda p: read_whole(p.with_suffix(".C16")),
        ),
        "a.csv": ('Title\nx;y\n1,5;2\n"3";-4.000,25\n', read_table),
        "model.json": (jed.load_model(STORED / "v2.onnx").metadata.to_json(), use_metadata),
        "image.json": (
            ImageMetadata("a", (2, 2), (4, 4), {"b": 1}).to_json(),
            lambda p: ImageMetadata.from_json(text_of(p)),
        ),
        "a.split.json": ((STORED / "v1.split.json").read_text(), Split.load),
        "a.toml": ((recipes / "paper.toml").read_text(), load_recipe),
        "image.toml": (re.sub("#.*", "", (recipes / "relays.toml").read_text()), load_image_recipe),
        "rule": ("delta-threshold:0.2,duration=500", lambda p: parse_rule(text_of(p))),
        "setting": ("1:2, 3, 4.5:6", lambda p: jed.Scenario(samples_per_symbol=text_of(p))),
        "number": ("2.4 M", lambda p: (si_number(text_of(p)), si_count(text_of(p)))),
        "name": (
            "gqrx 20260102 030405 433920000 2400000 fc 433.92M 250k",
            lambda p: read_name(text_of(p).replace(" ", "_")),
        ),
    }
    binary = {name: (folder / name).read_bytes() for name in ("a.wav", "a.npy")} | {
        "kiwi.wav": kiwi
    }
    binary |= recorders_files(binary["a.wav"])
    (folder / "b.C16").write_bytes(bytes(64))
    return {
        **{name: (good.encode(), read, False) for name, (good, read) in texts.items()},
        **{name: (good, read_whole, True) for name, good in binary.items()},
        "a.npz": ((folder / "a.npz").read_bytes(), open_dataset, True),
    }


def faults(count, first=0):
    """Each distinct fault, with an input that shows it; and how many inputs were refused."""
    found, refused = {}, 0
    with tempfile.TemporaryDirectory() as name, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for file, (good, read, is_binary) in parsers(Path(name)).items():
            path = Path(name) / file
            path.write_bytes(good)
            read(path)
            for seed in range(first, first + count):
                path.write_bytes(mutated(good, random.Random(seed), is_binary))
                try:
                    read(path)
                except jed.JedError:
                    refused += 1
                except Exception as error:
                    found.setdefault(f"{file}: {type(error).__name__} {str(error)[:40]}", seed)
    return found, refused


if __name__ == "__main__":
    print(json.dumps(faults(*map(int, sys.argv[1:])), indent=1))
