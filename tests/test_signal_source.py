import time

import numpy as np
import pytest
from gnuradio import blocks, gr, jed
from support import run_chain, tagged


@pytest.mark.parametrize("buffer", [1, 997, 1_000_000])
def test_samples_and_truth_are_the_librarys_whatever_the_buffers(buffer):
    settings = {"rolloff": (0.1, 1), "passband": {0, 2}, "samples_per_symbol": (2, 9)}
    expected = jed.generate(jed.Scenario(**settings), 7, 1337, seed=0)
    source = jed.signal_source(burst_length=1337, seed=0, **settings)
    source.set_max_noutput_items(buffer)
    sink = run_chain(source, blocks.head(gr.sizeof_gr_complex, 7 * 1337))
    assert np.array_equal(np.array(sink.data(), np.complex64), expected.iq.reshape(-1))
    assert tagged(sink, "jed_truth") == [
        (1337 * row, {name: column[row] for name, column in expected.truth.items()})
        for row in range(7)
    ]


def test_new_settings_start_a_new_burst_while_running():
    source = jed.signal_source(burst_length=10**12, modulations="BPSK", snr_db=3)
    flowgraph, sink = gr.top_block(), blocks.vector_sink_c()
    flowgraph.connect(source, blocks.throttle(gr.sizeof_gr_complex, 1e6), sink)
    flowgraph.start()
    for count, change in ((1, {"modulations": "CW", "snr_db": np.inf}), (2, None)):
        deadline = time.monotonic() + 20
        while len(sink.tags()) < count and time.monotonic() < deadline:
            time.sleep(0.01)
        if change:
            source.update(**change)
    flowgraph.stop()
    flowgraph.wait()
    (_, before), (offset, after) = tagged(sink, "jed_truth")
    assert (before["label"], after["label"]) == ("BPSK", "CW")
    np.testing.assert_allclose(np.abs(sink.data()[offset:]), 1, atol=0.02)


def test_a_refused_change_leaves_the_settings_alone():
    source = jed.signal_source(snr_db=3)
    with pytest.raises(jed.JedError, match="rolloff"):
        source.update(snr_db=20, rolloff=2)
    with pytest.raises(jed.JedError, match="burst_length"):
        source.update(burst_length=0)
    source.update(burst_length=10)
    tags = tagged(run_chain(source, blocks.head(gr.sizeof_gr_complex, 20)), "jed_truth")
    assert [(offset, truth["snr_db"]) for offset, truth in tags] == [(0, 3), (10, 3)]
