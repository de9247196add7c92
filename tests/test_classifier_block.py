import gc
from functools import partial

import numpy as np
import pmt
import pytest
from gnuradio import blocks, gr, jed
from support import assert_same_decisions, burst, bursts, run_chain, tag, tagged, wait_until

# Its frames are the input's own samples, which makes exact counts easy to state.
classifier = partial(jed.classifier, model="nuisance")


def through(iq, tags=(), buffer=None, **settings):
    """Run the block, check that it is transparent, and return its tags' offsets and values."""
    source, block = blocks.vector_source_c(iq, tags=tags), classifier(**settings)
    # A vector source with tags gives all its samples at once.
    valve = blocks.copy(gr.sizeof_gr_complex)
    if buffer:
        valve.set_max_noutput_items(buffer)
        block.set_max_noutput_items(buffer)
    sink = run_chain(source, valve, block)
    assert block.error is None
    assert np.array_equal(np.array(sink.data(), np.complex64), iq, equal_nan=True)
    passed = [(t.offset, str(t.key)) for t in sink.tags() if str(t.key) != "jed_decision"]
    assert sorted(passed) == sorted((t.offset, str(t.key)) for t in tags)
    pairs = tagged(sink, "jed_decision")
    return [offset for offset, _ in pairs], [value for _, value in pairs]


def spans(decisions):
    return [(each["start"], each["count"], each["reason"]) for each in decisions]


@pytest.mark.parametrize("buffer", [1, 1009, 1_000_000])
@pytest.mark.parametrize(
    "settings", [{}, {"model": "paper"}, {"center": 0.003, "symbol_rate": 0.2}], ids=str
)
def test_block_and_library_agree(buffer, settings):
    iq = bursts(2 if buffer == 1 else 30, 3001, 5)
    offsets, decisions = through(iq, [tag(0, "a"), tag(1, "b"), tag(1, "c")], buffer, **settings)
    assert_same_decisions(decisions, jed.Engine(**{"model": "nuisance"} | settings).push(iq))
    assert offsets == [each["start"] + each["count"] - 1 for each in decisions]


@pytest.mark.parametrize("gain", [1e-3, 1e3])
def test_gain_does_not_matter(gain):
    iq = bursts(10, 3001)
    assert_same_decisions(through(iq * np.float32(gain))[1], through(iq)[1])


def test_bad_samples_pass_through():
    iq = burst(9000, modulations="BPSK", snr_db=10)
    iq[100:103] = [np.nan, np.inf, 0]
    assert through(iq)[1][-1]["label"] == "BPSK"


def test_messages_carry_every_field():
    iq, messages, flowgraph = burst(4096), blocks.message_debug(), gr.top_block()
    block, sink = classifier(rule="fixed:1024"), blocks.vector_sink_c()
    flowgraph.connect(blocks.vector_source_c(iq), block, sink)
    flowgraph.msg_connect(block, "decisions", messages, "store")
    flowgraph.run()
    expected = jed.classify(iq, model="nuisance", rule="fixed:1024")
    assert messages.num_messages() == len(expected) == 4
    for number, decision in enumerate(expected):
        assert pmt.equal(messages.get_message(number), sink.tags()[number].value)
        fields = pmt.to_python(messages.get_message(number))
        wanted = vars(decision) | {"confidence": pytest.approx(decision.confidence, abs=1e-4)}
        np.testing.assert_allclose(
            fields.pop("probabilities"), list(wanted.pop("probabilities").values()), atol=1e-4
        )
        assert fields == wanted


@pytest.mark.parametrize("key", ["rx_freq", "rx_rate", "rx_time", "packet"])
@pytest.mark.parametrize("buffer", [100, None])
def test_tags_reset(key, buffer):
    tags = [tag(0, key), tag(500, "other"), tag(1500, key), tag(1501, key), tag(1501, "rx_rate")]
    offsets, decisions = through(burst(3000), tags, buffer, rule="fixed:1024", burst_tag="packet")
    assert spans(decisions) == [
        (0, 1024, "rule"),
        (1024, 476, "reset"),
        (1500, 1, "reset"),
        (1501, 1024, "rule"),
    ]
    assert offsets == [1023, 1499, 1500, 2524]


def test_an_end_tag_closes_the_observation():
    offsets, decisions = through(burst(700), [tag(699, "rx_eob")], rule="fixed:1024")
    assert (offsets, spans(decisions)) == ([699], [(0, 700, "end")])


def test_one_decision_a_burst_and_hold_off():
    iq, tags = burst(9000), [tag(0, "go"), tag(5000, "go")]
    _, once = through(iq, tags, rule="fixed:512", burst_tag="go", once_per_burst=True)
    assert spans(once) == [(0, 512, "rule"), (5000, 512, "rule")]
    _, sparse = through(iq, rule="fixed:512", holdoff=3000)
    assert [each["start"] for each in sparse] == [0, 3512, 7024]


@pytest.mark.parametrize(
    ("length", "buffer", "settings"),
    [
        (5000, 1, {}),
        (250_001, None, {"rule": "fixed:100000"}),
        (50_000, 1009, {"symbol_rate": 0.1}),
    ],
)
def test_delayed_tags_land_on_first_samples_and_the_tail_is_kept(length, buffer, settings):
    iq = burst(length)
    offsets, decisions = through(iq, [tag(length - 1, "last")], buffer, tag_start=True, **settings)
    assert_same_decisions(decisions, jed.classify(iq, model="nuisance", **settings))
    assert offsets == [each["start"] for each in decisions]


@pytest.mark.parametrize("settings", [{}, {"tag_start": True}, {"symbol_rate": 0.11}], ids=str)
def test_running_probabilities_meet_each_decision(settings):
    decisions, flowgraph, trace = [], gr.top_block(), blocks.vector_sink_f(5)
    block = classifier(probabilities=True, on_decision=decisions.append, **settings)
    flowgraph.connect(blocks.vector_source_c(bursts(5, 4000)), block, blocks.null_sink(8))
    flowgraph.connect((block, 1), trace)
    flowgraph.run()
    rows = np.reshape(trace.data(), (20_000, 5))
    np.testing.assert_allclose(rows[:127], 0.2)
    assert len(decisions) > 2
    for each in decisions[:-1]:
        np.testing.assert_allclose(
            rows[each.start + each.count - 1], [*each.probabilities.values()]
        )


def test_a_reset_message_and_new_settings_act_while_running():
    decisions, flowgraph = [], gr.top_block()
    block = classifier(rule="fixed:4000000", on_decision=decisions.append)
    source = jed.signal_source(modulations="BPSK")
    flowgraph.connect(source, blocks.throttle(8, 1e5), block, blocks.null_sink(8))
    flowgraph.start()
    wait_until(lambda: block.nitems_read(0) > 0)
    block.to_basic_block()._post(pmt.intern("reset"), pmt.PMT_T)
    wait_until(lambda: decisions)
    with pytest.raises(jed.JedError, match="center"):
        block.update(center=5)
    block.update(rule="fixed:256")
    wait_until(lambda: decisions[-1].count == 256)
    flowgraph.stop()
    flowgraph.wait()
    assert decisions[0].reason == "reset"
    assert [each.start for each in decisions[1:]] == [d.start + d.count for d in decisions[:-1]]


def test_a_flowgraph_can_run_again():
    source, sink, flowgraph = (
        blocks.vector_source_c(burst(3000)),
        blocks.vector_sink_c(),
        gr.top_block(),
    )
    block = classifier(rule="fixed:1024")
    flowgraph.connect(source, block, sink)
    for _ in range(2):
        source.rewind()
        sink.reset()
        flowgraph.run()
        pairs = tagged(sink, "jed_decision")
        assert [(offset, value["start"]) for offset, value in pairs] == [(1023, 0), (2047, 1024)]


def test_a_block_that_nothing_refers_to_survives():
    flowgraph, sink = gr.top_block(), blocks.vector_sink_c()
    flowgraph.connect(blocks.vector_source_c(burst(9000)), jed.classifier(), sink)
    gc.collect()
    flowgraph.run()
    assert sink.tags()


def test_an_error_ends_the_flowgraph_and_is_raised():
    flowgraph, block = gr.top_block(), jed.classifier(on_decision=lambda decision: 1 / 0)
    flowgraph.connect(jed.signal_source(), block, blocks.null_sink(8))
    with pytest.raises(ZeroDivisionError):
        jed.run(flowgraph, block)


def test_settings_are_checked_on_construction():
    with pytest.raises(jed.JedError, match="holdoff"):
        jed.classifier(holdoff=-1)
