"""The blocks through lock() and unlock(), stop() and start(), errors and garbage collection."""

import gc
import subprocess
import sys
import time
import weakref

import numpy as np
import pmt
import pytest
from gnuradio import blocks, gr, jed
from support import burst, run_chain, scene, tag, tagged, wait_until

SIZE = gr.sizeof_gr_complex
BURSTS = [(20_000 + 100_000 * n, 30_000, "QPSK", 0.3 - 0.2 * n, 16) for n in range(4)]


def recording(tmp_path, iq):
    np.asarray(iq, np.complex64).tofile(tmp_path / "a.cf32")
    return jed.recording_source(tmp_path / "a.cf32", sample_rate=1e6, frequency=1e8)


def ramp(count):
    return np.arange(count) * (1 + 2j)


def samples_in(sink):
    return np.array(sink.data(), np.complex64)


class Gate(gr.sync_block):
    """Passes `allowed` samples and then waits, so that a test can act at a known place."""

    def __init__(self, allowed, item=np.complex64):
        super().__init__("gate", [item], [item])
        self.allowed, self.passed = allowed, 0

    def work(self, inputs, outputs):
        count = min(len(outputs[0]), self.allowed - self.passed)
        outputs[0][:count] = inputs[0][:count]
        self.passed += count
        time.sleep(0 if count else 0.002)
        return count


def test_blocks_built_inline_survive_locks_and_restarts(tmp_path):
    burst(20_000).tofile(tmp_path / "a.cf32")
    script = """
import gc, sys
from gnuradio import blocks, gr, jed

class Inner(gr.hier_block2):
    def __init__(self):
        super().__init__("inner", gr.io_signature(1, 1, 8), gr.io_signature(1, 1, 8))
        self.connect(self, jed.classifier("nuisance"), self)

def build():
    graph, source, router = gr.top_block(), jed.recording_source(sys.argv[1]), jed.router("BPSK")
    graph.connect(source, Inner(), router, jed.scorer())
    graph.connect((router, 1), blocks.null_sink(8))
    graph.connect(source, jed.scanner())
    graph.connect(jed.signal_source(), blocks.head(8, 9000), jed.scorer())
    return graph

graph = build()
for act in 2 * [graph.start, graph.lock, graph.unlock, graph.stop, graph.wait, graph.run]:
    gc.collect()
    act()
print("survived")
"""
    command = [sys.executable, "-c", script, tmp_path / "a.cf32"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert (result.returncode, result.stdout, result.stderr) == (0, "survived\n", "")


@pytest.mark.parametrize("is_run", [False, True])
def test_blocks_are_freed_with_their_flowgraph(tmp_path, is_run):
    flowgraph = gr.top_block()
    chain = [recording(tmp_path, burst(9000)), jed.classifier("nuisance"), jed.scorer()]
    flowgraph.connect(*chain)
    references = [weakref.ref(each) for each in chain]
    del chain
    if is_run:
        flowgraph.run()
    gc.collect()
    assert all(each() is not None for each in references)
    del flowgraph
    gc.collect()
    assert all(each() is None for each in references)


def test_a_flowgraph_whose_own_method_is_the_callback_is_freed():
    class Flowgraph(gr.top_block):
        def __init__(self):
            super().__init__()
            self.decisions = []
            classifier = jed.classifier("nuisance", "fixed:1000", on_decision=self.note)
            self.connect(blocks.vector_source_c(burst(500)), classifier, blocks.null_sink(SIZE))

        def note(self, decision):
            self.decisions.append(decision)

    flowgraph = Flowgraph()
    gc.collect()
    flowgraph.run()
    assert len(flowgraph.decisions) == 1
    reference = weakref.ref(flowgraph)
    del flowgraph
    gc.collect()
    assert reference() is None


@pytest.mark.parametrize("how", ["lock", "reconnect", "restart"])
def test_a_recording_goes_on_from_the_first_unread_sample(tmp_path, how, monkeypatch):
    monkeypatch.setattr(sys.modules[jed.recording_source.__module__], "STALL_S", 60)
    source, gate = recording(tmp_path, ramp(200_000)), Gate(0)
    flowgraph, sink = gr.top_block(), blocks.vector_sink_c()
    flowgraph.connect(source, gate, sink)
    flowgraph.start()
    for count in (1000, 30_000, 190_000):  # by the last, the source has written everything
        gate.allowed = count
        wait_until(lambda count=count: len(sink.data()) == count)
        if how == "restart":
            flowgraph.stop()
            flowgraph.wait()
            flowgraph.start()
            continue
        flowgraph.lock()
        if how == "reconnect":
            old, gate = gate, Gate(count)
            gate.passed = count
            flowgraph.disconnect(source, old, sink)
            flowgraph.connect(source, gate, sink)
        flowgraph.unlock()
    gate.allowed = 10**6
    flowgraph.wait()
    assert np.array_equal(samples_in(sink), ramp(200_000))
    assert len(tagged(sink, "rx_eob")) == 1
    assert len(tagged(sink, "rx_freq")) == (4 if how == "restart" else 1)


def test_a_finished_recording_plays_again(tmp_path):
    flowgraph, sink = gr.top_block(), blocks.vector_sink_c()
    flowgraph.connect(recording(tmp_path, ramp(500)), sink)
    flowgraph.run()
    flowgraph.run()
    assert np.array_equal(samples_in(sink), np.tile(ramp(500), 2))


def test_a_generated_burst_begins_after_a_lock():
    flowgraph, gate, sink = gr.top_block(), Gate(3000), blocks.vector_sink_c()
    flowgraph.connect(jed.signal_source(burst_length=100_000), gate, sink)
    flowgraph.start()
    wait_until(lambda: len(sink.data()) == 3000)
    flowgraph.lock()
    flowgraph.unlock()
    gate.allowed = 6000
    wait_until(lambda: len(sink.data()) == 6000)
    flowgraph.stop()
    flowgraph.wait()
    assert [at for at, _ in tagged(sink, "jed_truth")] == [0, 0]


@pytest.mark.parametrize("is_stock", [False, True])
@pytest.mark.parametrize("settings", [{}, {"tag_start": True}], ids=str)
def test_locks_at_full_speed_lose_no_sample_tag_or_decision(tmp_path, settings, is_stock):
    iq, decisions = burst(1_000_000, modulations="BPSK", snr_db=20), []
    classifier = jed.classifier("nuisance", "fixed:5000", on_decision=decisions.append, **settings)
    flowgraph, router = gr.top_block(), jed.router("BPSK", 0, 1)
    sinks = blocks.vector_sink_c(), blocks.vector_sink_c()
    source = recording(tmp_path, iq)
    if is_stock:
        source = blocks.file_source(SIZE, str(tmp_path / "a.cf32"))
    flowgraph.connect(source, classifier, router, sinks[0])
    flowgraph.connect((router, 1), sinks[1])
    flowgraph.start()
    for _ in range(6):
        wait_until(lambda: classifier.nitems_read(0) or classifier.is_finished())
        flowgraph.lock()
        flowgraph.unlock()
    flowgraph.wait()
    ends = np.cumsum([each.count for each in decisions])
    assert [each.start for each in decisions] == [0, *ends[:-1]] and ends[-1] == len(iq)
    # A last decision may be too short for a name, and then stays with its burst.
    assert {each.label for each in decisions[:-1]} == {"BPSK"}
    assert np.array_equal(np.concatenate([samples_in(each) for each in sinks]), iq)
    assert len(sinks[0].data()) >= decisions[-1].start
    assert sum(len(tagged(each, "jed_decision")) for each in sinks) == len(decisions)
    assert sum(len(tagged(each, "rx_eob")) for each in sinks) == (not is_stock)


def test_unread_probabilities_are_kept_through_a_lock():
    def trace(is_locked):
        flowgraph, gate, sink = gr.top_block(), Gate(700, (np.float32, 5)), blocks.vector_sink_f(5)
        source, valve = blocks.vector_source_c(burst(2048), True), Gate(2048)
        classifier = jed.classifier("nuisance", "fixed:1024", probabilities=True)
        flowgraph.connect(source, valve, classifier, blocks.null_sink(SIZE))
        flowgraph.connect((classifier, 1), gate, sink)
        flowgraph.start()
        wait_until(lambda: classifier.nitems_written(1) == 2048 and len(sink.data()) == 5 * 700)
        if is_locked:
            flowgraph.lock()
            flowgraph.unlock()
        gate.allowed = 2048
        wait_until(lambda: len(sink.data()) == 5 * 2048)
        flowgraph.stop()
        flowgraph.wait()
        return sink.data()

    np.testing.assert_allclose(trace(True), trace(False), atol=1e-4)


def test_tags_stay_on_their_samples_after_a_lock():
    iq, gate = ramp(3000), Gate(700)
    classifier = jed.classifier("nuisance", "fixed:1024", tag_start=True)
    source = blocks.vector_source_c(iq[:1500])
    flowgraph, sink = gr.top_block(), blocks.vector_sink_c()
    flowgraph.connect(source, classifier, gate, sink)
    flowgraph.start()
    wait_until(lambda: len(sink.data()) == 700)
    flowgraph.lock()
    flowgraph.disconnect(source, classifier)
    flowgraph.connect(blocks.vector_source_c(iq[1500:], tags=[tag(500, "mark")]), classifier)
    flowgraph.unlock()
    gate.allowed = 10**6
    flowgraph.wait()
    assert np.array_equal(samples_in(sink), iq)
    assert tagged(sink, "mark") == [(2000 - 700, True)]
    starts = [(at, value["start"]) for at, value in tagged(sink, "jed_decision")]
    assert starts == [(0, 0), (324, 1024), (800, 1500), (1824, 2524)]


@pytest.mark.parametrize("how", ["lock", "stop"])
def test_the_scanner_reports_every_signal(tmp_path, how):
    iq, signals = scene(400_000, *BURSTS), []
    flowgraph, gate, scanner = gr.top_block(), Gate(0), jed.scanner(on_signal=signals.append)
    flowgraph.connect(recording(tmp_path, iq), gate, scanner)
    flowgraph.start()
    for count in (90_000, 190_000, 290_000, 390_000) if how == "lock" else [390_000]:
        gate.allowed = count
        wait_until(lambda count=count: gate.passed == count)
        if how == "lock":
            flowgraph.lock()
            flowgraph.unlock()
    flowgraph.stop()
    flowgraph.wait()
    signals.sort(key=lambda each: each.start)
    assert [each.label for each in signals] == 4 * ["QPSK"]
    assert [each.start for each in signals] == pytest.approx([b[0] for b in BURSTS], abs=2000)


def test_a_short_last_burst_from_a_file_source_is_decided_and_routed(tmp_path):
    iq = scene(30_000, (27_000, 3000, "QPSK", 0.2, 4))
    iq.tofile(tmp_path / "a.cf32")
    decisions, messages, sink = [], blocks.message_debug(), blocks.vector_sink_c()
    classifier = jed.classifier(rule="fixed:8192", on_decision=decisions.append)
    flowgraph, router = gr.top_block(), jed.router("QPSK")
    flowgraph.connect(blocks.file_source(SIZE, str(tmp_path / "a.cf32")), classifier, router, sink)
    flowgraph.connect((router, 1), blocks.null_sink(SIZE))
    flowgraph.msg_connect(classifier, "decisions", messages, "store")
    flowgraph.run()
    last = decisions[-1]
    assert (last.label, last.reason, last.start + last.count) == ("QPSK", "end", len(iq))
    assert pmt.to_python(messages.get_message(len(decisions) - 1))["start"] == last.start
    assert np.array_equal(samples_in(sink)[-2500:], iq[-2500:])


def test_the_last_decision_reaches_the_callback_alone():
    decisions = []
    classifier = jed.classifier("nuisance", "fixed:1024", on_decision=decisions.append)
    run_chain(blocks.vector_source_c(burst(1500)), classifier)
    assert [(each.count, each.reason) for each in decisions] == [(1024, "rule"), (476, "end")]


def test_stopping_closes_the_open_observation():
    decisions, flowgraph, gate = [], gr.top_block(), Gate(3000)
    classifier = jed.classifier("nuisance", "fixed:100000", on_decision=decisions.append)
    flowgraph.connect(jed.signal_source(), gate, classifier, blocks.null_sink(SIZE))
    flowgraph.start()
    wait_until(lambda: classifier.nitems_read(0) == 3000)
    flowgraph.stop()
    flowgraph.wait()
    assert [(each.start, each.count, each.reason) for each in decisions] == [(0, 3000, "end")]


@pytest.mark.parametrize("error", [SystemExit(3), KeyboardInterrupt(), GeneratorExit()], ids=repr)
@pytest.mark.parametrize("block", ["classifier", "scanner", "scorer"])
def test_anything_raised_in_a_callback_ends_the_run(block, error, capfd):
    def fail(*_):
        raise error

    chain = {
        "classifier": lambda: [jed.classifier(on_decision=fail), blocks.null_sink(SIZE)],
        "scanner": lambda: [jed.scanner(on_signal=fail)],
        "scorer": lambda: [jed.classifier(), jed.scorer(on_pair=fail)],
    }[block]
    truth = tag(0, "jed_truth", {"label": "QPSK", "snr_db": 20.0, "samples_per_symbol": 16.0})
    source = blocks.vector_source_c(scene(70_000, BURSTS[0]), True, tags=[truth, tag(0, "rx_rate")])
    flowgraph = gr.top_block()
    flowgraph.connect(source, *chain())
    with pytest.raises(type(error)):
        jed.run(flowgraph)
    flowgraph.run()
    assert capfd.readouterr().err == 2 * f"jed.{block} stopped: {error!r}\n"


@pytest.mark.parametrize(
    ("block", "name"),
    [
        ("classifier", "model"),
        ("classifier", "tag_start"),
        ("classifier", "first_sample"),
        ("scanner", "on_signal"),
        ("scanner", "first_sample"),
        ("signal_source", "seed"),
    ],
)
def test_update_refuses_what_it_cannot_apply(block, name):
    with pytest.raises(jed.JedError, match=f"cannot change.* {name}"):
        getattr(jed, block)().update(**{name: "paper"})
