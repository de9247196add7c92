import numpy as np
import pmt
import pytest
from gnuradio import blocks, gr, jed
from gnuradio.jed.blocks import router as router_module
from gnuradio.jed.blocks.messages import to_pmt
from support import burst, scene, tag, tagged


@pytest.fixture(autouse=True)
def short_wait(monkeypatch):
    monkeypatch.setattr(router_module, "WAIT_S", 0.4)


def route(source, router, *between, port=0):
    flowgraph, sinks = gr.top_block(), [blocks.vector_sink_c() for _ in range(3)]
    chain = source, *between
    if between:
        flowgraph.connect(*chain)
    if port:
        flowgraph.connect(chain[-1], blocks.null_sink(gr.sizeof_gr_complex))
    flowgraph.connect((chain[-1], port), router)
    for number, sink in enumerate(sinks):
        flowgraph.connect((router, number), sink)
    flowgraph.run()
    assert router.error is None
    return sinks


def outputs_for(decisions, on_first=False, buffer=None, **settings):
    """Route samples that count up, 100 a decision, and return each decision's output: A, B or -."""
    count, tags = 100 * len(decisions), []
    for number, text in enumerate(decisions):
        label, confidence = {"?": ("unknown", 0.3), "n": ("noise", 1.0)}.get(
            text[0], (text[0].upper(), 0.9 if text[0].isupper() else 0.5)
        )
        made = jed.Decision(
            100 * number, 100, label, confidence, {}, "reset" if text.endswith("|") else "rule"
        )
        tags.append(
            gr.tag_utils.python_to_tag(
                (
                    100 * number + 99 * (not on_first),
                    pmt.intern("jed_decision"),
                    to_pmt(made),
                    pmt.PMT_F,
                )
            )
        )
    valve = blocks.copy(gr.sizeof_gr_complex)
    if buffer:
        valve.set_max_noutput_items(buffer)
    source = blocks.vector_source_c(np.arange(count), tags=[*tags, tag(count - 1, "rx_eob")])
    sinks = route(source, jed.router(["A", "B"], **{"lead": 0} | settings), valve)
    went = np.full(count, "")
    for name, sink in zip("AB-", sinks, strict=True):
        numbers = np.real(sink.data()).astype(int)
        assert (went[numbers] == "").all() and (np.diff(numbers) > 0).all()
        went[numbers] = name
        assert all(
            numbers[at] // 100 * 100 == value["start"] for at, value in tagged(sink, "jed_decision")
        )
    assert sum(len(sink.tags()) for sink in sinks) == len(decisions) + 1
    assert (went.reshape(-1, 100) == went[::100, None]).all()
    return "".join(went[::100])


@pytest.mark.parametrize(
    ("decisions", "settings", "expected"),
    [
        ("A A| B B| C| A", {}, "AABB-A"),
        ("A B A A", {}, "AAAA"),
        ("A B B A", {}, "ABBB"),
        ("A B A", {"hysteresis": 1}, "ABA"),
        ("A B B| B", {"hysteresis": 3}, "AAAB"),
        ("A ? b ?| b| B", {}, "AAAA-B"),
        ("a a", {"min_confidence": 0.4}, "AA"),
        ("? B B", {}, "BBB"),
        ("? ? ? ? A", {}, "----A"),
        ("n A n B", {}, "-A-B"),
        ("A C C A A", {}, "A--AA"),
        ("n n n| A| n", {"lead": 100}, "--AA-"),
    ],
)
@pytest.mark.parametrize(
    ("on_first", "buffer"), [(False, None), (True, None), (False, 7), (True, 7)]
)
def test_hysteresis_and_confidence(decisions, settings, expected, on_first, buffer):
    assert outputs_for(decisions.split(), on_first, buffer, **settings) == expected


@pytest.mark.parametrize("seed", range(10))
def test_no_sample_or_tag_is_lost_or_doubled(seed):
    random = np.random.default_rng(seed)
    decisions = [
        random.choice(list("AABBCab?n")) + "|" * (random.random() < 0.2) for _ in range(60)
    ]
    settings = {"hysteresis": int(random.integers(1, 5)), "lead": int(random.choice([0, 200]))}
    results = {
        outputs_for(decisions, *how, **settings) for how in ((False, None), (False, 33), (True, 33))
    }
    assert len(results) == 1 and len(results.pop()) == 60


@pytest.mark.parametrize("settings", [{}, {"tag_start": True}, {"once_per_burst": True}], ids=str)
def test_tagged_bursts_are_routed_exact_to_the_sample(settings):
    lengths, labels = [5001, 3777, 6100, 4099, 2500], ["BPSK", "QPSK", "noise", "BPSK", "QPSK"]
    parts = [
        burst(n, n, modulations=m, snr_db=20, samples_per_symbol=4)
        for n, m in zip(lengths, labels, strict=True)
    ]
    tags = [tag(at, "burst") for at in np.cumsum([0, *lengths[:-1]]).tolist()] + [
        tag(sum(lengths) - 1, "rx_eob")
    ]
    source = blocks.vector_source_c(np.concatenate(parts), tags=tags)
    sinks = route(source, jed.router("bpsk, qpsk"), jed.classifier(burst_tag="burst", **settings))
    for sink, wanted in zip(sinks, ([0, 3], [1, 4], [2]), strict=True):
        assert np.array_equal(
            np.array(sink.data(), np.complex64), np.concatenate([parts[n] for n in wanted])
        )
    assert [at for at, _ in tagged(sinks[0], "burst")] == [0, 5001]


def test_detected_bursts_arrive_whole_with_no_end_tag():
    iq = scene(70_000, (20_000, 9000, "BPSK", 0.2, 6), (50_000, 12_000, "QPSK", -0.1, 8))
    sinks = route(blocks.vector_source_c(iq), jed.router(["BPSK", "QPSK"]), jed.classifier())
    for sink, (start, count) in zip(sinks, [(20_000, 9000), (50_000, 12_000)], strict=False):
        assert np.isin(iq[start : start + count], sink.data()).all()
        assert len(sink.data()) < count + 2500
    assert sum(len(sink.data()) for sink in sinks) == len(iq)


def test_the_baseband_is_centred_at_four_samples_a_symbol_and_can_be_routed():
    settings = {
        "modulations": "QPSK",
        "samples_per_symbol": 13.7,
        "carrier_offset": 0.31,
        "snr_db": 25,
    }
    source = blocks.vector_source_c(burst(41_100, **settings), tags=[tag(41_099, "rx_eob")])
    bpsk, qpsk, rejected = route(
        source, jed.router(["BPSK", "QPSK"]), jed.classifier(baseband=True), port=1
    )
    tuned = np.array(qpsk.data())
    assert not bpsk.data() and not rejected.data() and len(tuned) == pytest.approx(12_000, abs=256)
    frequencies = np.fft.fftfreq(len(tuned))
    assert abs(frequencies[abs(np.fft.fft(tuned**4)).argmax()]) < 0.02
    assert abs(
        frequencies[100 + abs(np.fft.fft(abs(tuned) ** 2))[100:-100].argmax()]
    ) == pytest.approx(0.25, abs=1e-3)
    assert all(at == value["start"] for at, value in tagged(qpsk, "jed_decision"))


def test_samples_are_never_held_past_the_longest_delay():
    router = jed.router(["A", "B"], max_delay=1000)
    flowgraph, held = gr.top_block(), []
    flowgraph.connect(
        blocks.null_source(gr.sizeof_gr_complex), blocks.head(gr.sizeof_gr_complex, 10**6), router
    )
    for port in range(3):
        flowgraph.connect((router, port), blocks.null_sink(gr.sizeof_gr_complex))
    original = router.has_waited
    router.has_waited = lambda seconds: (
        held.append(10**6 - router.nitems_written(2)) or original(seconds)
    )
    flowgraph.run()
    assert held[-1] == 1000 and router.nitems_written(2) == 10**6


@pytest.mark.parametrize("label", ["GFSK", "unknown"])
def test_a_label_that_the_model_lacks_is_refused_at_the_start(label):
    flowgraph, router = gr.top_block(), jed.router(["BPSK", label])
    flowgraph.connect(jed.signal_source(), jed.classifier(), router)
    for port in range(3):
        flowgraph.connect((router, port), blocks.null_sink(gr.sizeof_gr_complex))
    with pytest.raises(jed.JedError, match=f"label '{label}'; choose from .*QPSK"):
        jed.run(flowgraph)


def test_every_output_learns_the_rate_and_the_latest_frequency():
    labels = ["noise", "BPSK", "QPSK", "BPSK"]
    iq = np.concatenate([burst(4000, modulations=each, snr_db=20) for each in labels])
    tags = [tag(at, "burst") for at in range(0, 16_000, 4000)]
    tags += [tag(0, "rx_rate", 1e6), tag(0, "rx_freq", 1e8), tag(8000, "rx_freq", 2e8)]
    source, classifier = blocks.vector_source_c(iq, tags=tags), jed.classifier(burst_tag="burst")
    sinks = route(source, jed.router(["BPSK", "QPSK"]), classifier)
    assert [tagged(sink, "rx_rate") for sink in sinks] == 3 * [[(0, 1e6)]]
    assert [tagged(sink, "rx_freq") for sink in sinks] == [
        [(0, 1e8), (4000, 2e8)],
        [(0, 2e8)],
        [(0, 1e8)],
    ]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (([],), "one or more"),
        ((["A", "a"],), "different"),
        (("A", 2), "min_confidence"),
        (("A", 0.5, 0), "hysteresis"),
    ],
)
def test_bad_settings_are_refused(arguments, cause):
    with pytest.raises(jed.JedError, match=cause):
        jed.router(*arguments)
