"""Parameters, symbols and bits, through the library and the scanner's ports."""

import inspecting
import numpy as np
import payloads
import pmt
import pytest
from gnuradio import blocks, gr, jed
from gnuradio.jed.cutter import PIECE_SAMPLES
from gnuradio.jed.inspection.line_codes import identify
from gnuradio.jed.inspection.result import Packet
from support import burst

CLEAN = {"snr_db": 30, "multipath": 0, "phase_noise": 0, "doppler": 0, "iq_imbalance": 0}
CLEAN |= {"samples_per_symbol": 8, "pulse": "rrc", "rolloff": 0.3, "payload": "scrambled"}


def only(found):
    return max(found, key=lambda each: each.signal.count)


@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.parametrize("kind", payloads.KINDS)
def test_a_payload_comes_out_whole(kind, seed):
    sent = payloads.burst(kind, seed)
    found = jed.inspect(sent.iq, 1e6)
    measured = only(found).parameters
    assert payloads.comes_out(kind, sent, found)
    assert measured["coding"] == (kind if kind in payloads.CODES else "NRZ")
    assert measured["symbol_rate"] == pytest.approx(1e6 * sent.truth["symbol_rate"], rel=0.01)
    if "deviation" in sent.truth:
        assert measured["deviation"] == pytest.approx(1e6 * sent.truth["deviation"], rel=0.05)
        assert np.mean(measured["tones"]) == pytest.approx(1e6 * sent.truth["center"], abs=500)
    if kind == "GMSK":
        assert measured["bt"] == pytest.approx(sent.truth["bt"], rel=0.25)
    if "rolloff" in sent.truth:
        assert measured["rolloff"] == pytest.approx(sent.truth["rolloff"], abs=0.1)
        assert measured["carrier_offset"] == pytest.approx(1e6 * sent.truth["center"], abs=20)


@pytest.mark.parametrize("label", inspecting.CONSTELLATIONS)
def test_gnu_radios_symbols_are_within_half_a_decibel_of_theory(label):
    es_n0_db = inspecting.es_n0_for(label, 0.02)
    errors = inspecting.symbol_errors(label, es_n0_db, 12_000, [1])
    assert errors < inspecting.theory(label, es_n0_db - 0.5)
    assert inspecting.symbol_errors(label, inspecting.es_n0_for(label, 0.15), 4000, [1]) is None


@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.parametrize(
    ("label", "bits"),
    [("OQPSK", 2), ("PI4DQPSK", 2), ("32QAM", 5), ("64QAM", 6), ("16APSK", 4), ("32APSK", 5)],
)
def test_the_other_constellations_lock(label, bits, seed):
    found = only(
        jed.inspect(burst(32_000, seed, "general", modulations=label, **CLEAN), labels=label)
    )
    assert found.locked
    assert found.parameters["evm"] < 0.07
    assert len(found.bits) == pytest.approx(4000 * bits, rel=0.03)


def test_labels_overrule_the_name_and_a_wrong_one_gives_no_bits():
    iq = burst(32_000, 1, "general", modulations="16QAM", **CLEAN)
    wrong, right = (only(jed.inspect(iq, labels=each)) for each in ("8PSK", "FSK,16QAM"))
    assert (wrong.signal.label, wrong.locked, wrong.bits, wrong.symbols) == (
        "8PSK",
        False,
        None,
        None,
    )
    assert (right.signal.label, right.locked) == ("16QAM", True)


def test_hints_choose_one_signal():
    pair = [
        jed.Emission("BPSK", 0, 60_000, center, 0.05, 20, {"pulse": "rrc"})
        for center in (-0.2, 0.3)
    ]
    (found,) = jed.inspect(jed.compose(pair, 60_000).iq, center=0.3, bandwidth=0.05)
    assert found.locked
    assert found.parameters["carrier_offset"] == pytest.approx(0.3, abs=0.003)


@pytest.mark.parametrize("label", [*jed.load_model().labels])
def test_any_label_on_any_scrap_gives_an_answer(label):
    random = np.random.default_rng(jed.load_model().labels.index(label))
    for length in (300, 2000, 9000):
        iq = burst(length, int(random.integers(1000)), "general") * 10.0 ** random.integers(-9, 9)
        iq[random.integers(length)] = np.nan
        for found in jed.inspect(iq, 48e3, labels=label):
            assert found.locked == (found.bits is not None) == (found.symbols is not None)
            numbers = [v for v in found.parameters.values() if isinstance(v, float)]
            assert np.isfinite(numbers).all()


@pytest.mark.parametrize(
    ("label", "settings", "expected"),
    [
        ("LoRa", {"spreading_factor": 8}, {"spreading_factor": 8}),
        (
            "OFDM",
            {"subcarriers": 200, "cyclic_prefix": 0.25},
            {"occupied_carriers": 200, "cyclic_prefix": 0.25},
        ),
    ],
)
def test_lora_and_ofdm(label, settings, expected):
    iq = jed.compose([jed.Emission(label, 9000, 80_000, 0.2, 0.1, 20, settings)], 100_000).iq
    measured = only(jed.inspect(iq)).parameters
    assert {name: measured[name] for name in expected} == pytest.approx(expected, rel=0.04)


def test_a_radars_slope_and_interval():
    sweep = np.exp(1j * np.pi * 1e-4 * (np.arange(1000) - 500) ** 2)
    iq = payloads.on_air(np.tile(np.pad(sweep, (0, 500)), 40), 0.1, 20, np.random.default_rng(0))
    measured = only(jed.inspect(iq, 1e6, labels="chirp")).parameters
    assert measured == pytest.approx({"slope": 1e8, "repetition_interval": 1.5e-3}, rel=0.02)


def test_depth_deviation_and_audio():
    tone, random = np.sin(2 * np.pi * 0.005 * np.arange(100_000)), np.random.default_rng(0)
    kinds = {"AM": 1 + 0.6 * tone + 0j, "FM": np.exp(2j * np.pi * 0.02 * tone.cumsum())}
    for label, expected in (("AM", {"depth": 0.6}), ("FM", {"deviation": 4000})):
        found = only(
            jed.inspect(payloads.on_air(kinds[label], 0.2, 25, random), 200e3, labels=label)
        )
        assert {name: found.parameters[name] for name in expected} == pytest.approx(
            expected, rel=0.05
        )
        pitch = np.abs(np.fft.rfft(found.audio)).argmax() / len(found.audio) * 48_000
        assert pitch == pytest.approx(1000, abs=5)


@pytest.mark.parametrize("seed", range(20))
def test_a_code_survives_jitter_bias_and_repeats(seed):
    random = np.random.default_rng(seed)
    bits = np.r_[1, random.integers(2, size=60), 1]
    name, widths = [
        ("PWM", [[(2.7, 1.2), (1, 2.9)][bit] for bit in bits]),
        ("PPM", [*[(0.5, 2 + 2.2 * bit) for bit in bits], (0.5, 0)]),
    ][seed % 2]
    packet = np.r_[np.ravel(widths)[:-1], 30]
    edges = np.r_[0, np.tile(packet, 3)[:-1].cumsum()]
    edges += random.normal(0, 0.02, len(edges)) + random.uniform(0, 0.2) * (
        np.arange(len(edges)) % 2
    )
    code = identify([edges])
    assert code.name == name
    assert [each.tolist() for _, each in code.packets(edges)] == [bits.tolist()] * 3


def test_a_packets_hex_and_preamble():
    packet = Packet(0, np.array([1, 0] * 16 + [0, 0, 1, 0, 1, 1, 0, 1, 1], np.uint8))
    assert (packet.hex, packet.preamble) == ("aaaaaaaa2d8", 32)
    assert Packet(0, np.random.default_rng(0).integers(2, size=99).astype(np.uint8)).preamble == 0


def pdus(iq, **settings):
    flowgraph, scanner = gr.top_block(), jed.scanner(1e6, **settings)
    stores = {port: blocks.message_debug() for port in ("samples", "bits")}
    flowgraph.connect(blocks.vector_source_c(iq), scanner)
    for port, store in stores.items():
        flowgraph.msg_connect(scanner, port, store, "store")
    jed.run(flowgraph, scanner)
    return [
        [pmt.to_python(store.get_message(at)) for at in range(store.num_messages())]
        for store in stores.values()
    ]


def test_simultaneous_signals_all_come_out_as_pdus():
    sent = [payloads.burst(kind, seed) for kind, seed in (("PWM", 4), ("GMSK", 3))]
    iq = np.zeros(max(len(each.iq) for each in sent), np.complex64)
    for each, center in zip(sent, (-0.25, 0.25), strict=True):
        turns = (center - each.truth["center"]) * np.arange(len(each.iq))
        iq[: len(each.iq)] += each.iq * np.exp(2j * np.pi * turns)
    assert pdus(iq) == [[], []]
    samples, bits = pdus(iq, samples=True, bits=True)
    for each, label in zip(sent, ("OOK", "MSK"), strict=True):
        ((_, own),) = [pdu for pdu in bits if pdu[0]["label"] == label]
        assert each.bits.astype(np.uint8).tobytes() in own.tobytes()
        ((fields, cut),) = [pdu for pdu in samples if pdu[0]["label"] == label]
        assert only(jed.inspect(cut, fields["sample_rate"])).signal.label == label


def test_a_long_signal_comes_in_bounded_pieces_that_join_up():
    length = 7_500_000
    iq = jed.compose([jed.Emission("QPSK", 50_000, length - 99_000, 0.2, 0.025, 20)], length).iq
    pieces, _ = pdus(iq, samples=True)
    assert [(f["piece"], f["last"]) for f, _ in pieces] == [
        (n, n == len(pieces) - 1) for n in range(len(pieces))
    ]
    assert len(pieces) > 2
    assert max(len(each) for _, each in pieces) <= PIECE_SAMPLES
    found = only(jed.inspect(np.concatenate([each for _, each in pieces])))
    assert found.parameters["evm"] < 0.12
    assert found.signal.count * 1e6 / pieces[0][0]["sample_rate"] == pytest.approx(length, rel=0.02)
