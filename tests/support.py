"""Helpers that several test files share."""

import json
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pmt
import pytest
from gnuradio import blocks, gr, jed

ROOT = Path(__file__).parent.parent
BLOCKS = Path(sys.prefix) / "share/gnuradio/grc/blocks"
SHARED = ROOT.parent / "shared"
LABELS = ["BPSK", "QPSK", "8PSK", "16QAM", "64QAM"]
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="needs other people's recordings")


def burst(length, seed=0, preset="nuisance", **settings):
    return jed.generate(jed.Scenario(preset, **settings), 1, length, seed=seed).iq[0]


def bursts(count, length, seed=0, **settings):
    return jed.generate(jed.Scenario(**settings), count, length, seed=seed).iq.reshape(-1)


def gr_jed(*arguments, **options):
    command = [Path(sys.executable).with_name("gr_jed"), *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=300, **options)


def tag(offset, key, value=True):
    return gr.tag_utils.python_to_tag((offset, pmt.intern(key), pmt.to_pmt(value), pmt.PMT_F))


def run_chain(*chain):
    """Run complex blocks into a sink, and return the sink."""
    flowgraph, sink = gr.top_block(), blocks.vector_sink_c()
    flowgraph.connect(*chain, sink)
    flowgraph.run()
    return sink


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def tagged(sink, key):
    tags = [(t.offset, pmt.to_python(t.value)) for t in sink.tags() if str(t.key) == key]
    return sorted(tags, key=lambda pair: pair[0])


def assert_same_decisions(actual, expected):
    """Each side is a list of Decisions or of their dicts."""
    sides = [[d if isinstance(d, dict) else vars(d) for d in side] for side in (actual, expected)]
    keys = [[(d["start"], d["count"], d["label"], d["reason"]) for d in side] for side in sides]
    assert keys[0] == keys[1]
    assert keys[0]
    np.testing.assert_allclose(*([d["confidence"] for d in side] for side in sides), atol=2e-3)


def in_chunks(iq, size, **settings):
    engine = jed.Engine(**settings)
    pushed = [engine.push(iq[at : at + size]) for at in range(0, len(iq), size)]
    for at, decisions in zip(range(0, len(iq), size), pushed, strict=True):
        # A decision comes out of the very chunk that holds its last sample.
        assert all(at < each.start + each.count <= at + size for each in decisions)
    return [each for decisions in pushed for each in decisions] + engine.finish()


def scene(length, *bursts, seed=0):
    """Noise with a DC spike, and bursts at 20 dB given as (start, count, label, centre, rate)."""
    iq = burst(length, seed, modulations="noise", dc_offset=2)
    for start, count, label, center, rate in bursts:
        settings = {"samples_per_symbol": rate, "carrier_offset": center, "placement": 0}
        made = jed.generate(
            jed.Scenario("general", modulations=label, snr_db=np.inf, **settings),
            1,
            count,
            seed=seed,
        )
        iq[start : start + count] += made.iq[0] * np.sqrt(100 * made.truth["bandwidth"][0])
    return iq


def finished(process):
    output, errors = process.communicate(timeout=60)
    return [json.loads(line) for line in output.splitlines()], errors
