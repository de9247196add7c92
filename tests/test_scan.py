"""Scanning a band: the library, the block and the command line."""

import json
import tracemalloc
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pmt
import pytest
import sigmf
import soundfile
from gnuradio import blocks, gr, jed
from gnuradio.jed import Emission, Receiver, compose
from gnuradio.jed.cli import main
from gnuradio.jed.wideband.example import SAMPLE_RATE, example_scene
from matplotlib.image import imread
from scipy.signal import firwin, lfilter
from support import SHARED, burst, gr_jed, needs_shared, tag

RRC = {"pulse": "rrc", "rolloff": 0.35}
PAIR = [
    Emission("QPSK", 20_000, 50_000, -0.2, 0.05, 20, RRC),
    Emission("FSK", 60_000, 90_000, 0.3, 0.02, 20),
]


def iou(signal, box, rate=1.0):
    center, width = signal.center / rate, signal.bandwidth / rate
    along = min(signal.start + signal.count, box.end) - max(signal.start, box.start)
    across = min(width, box.bandwidth, (width + box.bandwidth) / 2 - abs(center - box.center))
    if box.label == "CW":  # a carrier has no width to share
        return (
            (abs(center - box.center) < width / 2) * along / max(signal.count, box.end - box.start)
        )
    shared = max(along, 0) * max(across, 0)
    return shared / (signal.count * width + (box.end - box.start) * box.bandwidth - shared)


def assert_finds(scene, named=True, least=0.5, rate=1.0):
    """Each signal once, and nothing else."""
    signals = jed.scan(scene.iq, rate)
    assert len(signals) == len(scene.signals), signals
    for box in scene.signals:
        best = max(signals, key=lambda each: iou(each, box, rate))
        assert iou(best, box, rate) > least and (best.label == box.label or not named), (box, best)
    return signals


def test_the_demo_band():
    signals = assert_finds(example_scene(), rate=SAMPLE_RATE)
    starts_s = [each.start / SAMPLE_RATE for each in signals if each.label == "CW"]
    assert starts_s == [pytest.approx(0.12, abs=0.01)]


@pytest.mark.parametrize("width", [0.001, 0.004, 0.009, 0.03, 0.07, 0.2, 0.8])
@pytest.mark.parametrize("snr_db", [1, 15, 50])
def test_a_burst_of_any_width_is_found_and_measured(width, snr_db):
    count, center = int(1800 / width), 0.7 * (0.5 - width / 2) * (-1) ** snr_db
    emission = Emission("QPSK", count // 2 + 9000, count, center, width, snr_db, RRC)
    scene = compose([emission], 2 * count + 30_000, Receiver(dc_offset=3), seed=snr_db)
    (signal,) = assert_finds(scene, named=snr_db > 10, least=0.75 if snr_db > 10 else 0.5)
    assert signal.label in ("QPSK", "unknown")
    assert signal.snr_db == pytest.approx(snr_db, abs=2.5)
    if snr_db > 10:
        assert (signal.start, signal.count) == pytest.approx(
            (emission.start, count), abs=12 / width
        )
        assert signal.symbol_rate == pytest.approx(width / 1.17, rel=0.05)


def test_a_brief_burst_and_a_carrier_in_one_band():
    brief = Emission("BPSK", 150_300, 500, -0.2, 0.4, 20, RRC)
    signals = jed.scan(compose([brief, Emission("CW", 0, 400_000, 0.3123, 2e-4, 25)], 400_000).iq)
    assert [(each.label, each.center) for each in signals] == [
        ("CW", pytest.approx(0.3123, abs=1e-4)),
        ("BPSK", pytest.approx(-0.2, abs=0.03)),
    ]
    assert (signals[0].count, signals[1].start, signals[1].count) == pytest.approx(
        (400_000, 150_300, 500), abs=30
    )


@pytest.mark.parametrize("width", [0.005, 0.04, 0.15])
def test_neighbours_40_db_apart(width):
    count = int(3000 / width)
    weak = Emission("BPSK", count // 2, count, 0.1, width, 15, RRC)
    strong = Emission("QPSK", 0, 2 * count, 0.1 + 1.5 * width, width, 55, RRC | {"phase_noise": 0})
    assert_finds(compose([weak, strong], 2 * count))


@pytest.mark.parametrize(
    ("label", "settings"),
    [
        ("FSK", {"index": 8}),
        ("FSK", {"index": 3}),
        ("OOK", {"keying": "pulse_width"}),
        ("OOK", {"keying": "manchester"}),
    ],
)
@pytest.mark.parametrize("width", [0.02, 0.1])
def test_two_tones_or_a_packet_of_pulses_is_one_signal(label, settings, width):
    emission = Emission(
        label,
        40_000,
        int(2500 / width),
        0.17,
        width,
        20,
        settings | {"pulse": "gaussian", "rolloff": 0.6},
    )
    assert_finds(compose([emission], 300_000))


def test_signals_that_cross_blocks_are_whole_however_the_stream_is_cut_or_scaled():
    emissions = [
        Emission("QPSK", 0, 3_300_000, -0.3, 0.03, 15, RRC),
        Emission("BPSK", 400_000, 1_500_000, 0.1, 0.002, 15, RRC),
        Emission("16QAM", (1 << 19) - 700, 20_000, 0.3, 0.2, 20, RRC),
    ]
    scene = compose(emissions, 3_300_000)
    expected = assert_finds(scene, least=0.8)
    for size, gain in ((99_991, 1e-6), (1 << 20, 1e6)):
        scanner = jed.Scanner(first_sample=1 << 41, may_lag=gain > 1)
        pushed = [
            scanner.push(gain * scene.iq[at : at + size]) for at in range(0, len(scene.iq), size)
        ]
        assert gain > 1 or [each.label for each in scanner.ongoing] == ["QPSK"]
        signals = sorted(
            [each for some in (*pushed, scanner.finish()) for each in some],
            key=lambda each: each.start,
        )
        assert [(each.start - (1 << 41), each.count, each.label) for each in signals] == [
            (each.start, each.count, each.label) for each in expected
        ]


FREQUENCIES = np.linspace(-0.5, 0.5, 257)
QUIET = {
    "gain steps and DC": Receiver(
        gain=np.repeat(np.float32([1, 30, 0.1, 2]), 700_001), dc_offset=20
    ),
    "a slope and roll-off": Receiver(
        noise=10**FREQUENCIES, response=1 / (1 + (FREQUENCIES / 0.42) ** 16)
    ),
    "a narrow passband": Receiver(response=1e-6 + (np.abs(FREQUENCIES) < 0.15)),
    "clipping": Receiver(clipping=1, step=0.7, dc_offset=0.3),
}


@pytest.mark.parametrize("name", QUIET)
def test_noise_is_no_signal_and_hides_none(name):
    assert jed.scan(compose([], 2_800_004, QUIET[name]).iq) == []
    burst = Emission("QPSK", 900_000, 200_000, 0.05, 0.01, 15, RRC)
    assert_finds(compose([burst], 2_800_004, QUIET[name]))


def test_a_dc_spike_that_steps_with_the_gain_is_no_signal():
    gain = np.repeat(np.float32([1, 20, 0.5, 9, 1, 30, 2, 0.1]), 400_001)
    assert jed.scan(compose([], len(gain), Receiver(dc_offset=8)).iq * gain) == []


@pytest.mark.parametrize("width", [0.2, 0.3])
def test_a_burst_that_nearly_fills_a_passband_with_ripples_in_its_stop_band(width):
    ripples = 1e-6 * (1.1 + np.cos(200 * FREQUENCIES))
    receiver = Receiver(response=ripples + (np.abs(FREQUENCIES) < 0.2))
    assert_finds(
        compose([Emission("BPSK", 90_000, 60_000, 0.02, width, 12, RRC)], 270_000, receiver)
    )


@pytest.mark.parametrize("count", [300_000, 2_000_000])
def test_the_side_lobes_of_square_pulses_are_no_signals(count):
    square = {"pulse": "rectangular", "rolloff": 0.1, "keying": "plain"}
    emission = Emission("OOK", (2_000_000 - count) // 2, count, 0.15, 0.03, 17, square)
    assert [each.label for each in jed.scan(compose([emission], 2_000_000).iq)] == ["OOK"]


def test_qpsk_is_not_taken_for_its_shifted_kin_wherever_it_falls_between_bins():
    for center in 0.2 + np.arange(6) / 6 / 128:
        emission = Emission("QPSK", 9000, 30_000, center, 0.1, 25, RRC)
        (signal,) = assert_finds(compose([emission], 60_000))
        assert signal.center == pytest.approx(center, abs=0.004)


@pytest.mark.parametrize("count", [0, 1, 600, 5000, 40_000, (1 << 20) + 100])
def test_silence_and_bad_samples_of_any_length(count):
    assert jed.scan(np.zeros(count, np.complex64)) == []
    assert jed.scan(np.full(count, complex(np.nan, np.inf))) == []


def test_a_run_of_nan_poisons_nothing_and_sensitivity_trades_misses():
    iq = compose(PAIR, 300_000).iq
    iq[200_000:230_000] = np.nan
    assert [each.label for each in jed.scan(iq)] == ["QPSK", "FSK"]
    faint = [Emission("QPSK", 60_000 * k, 20_000, 0.1, 0.04, -4.5, RRC) for k in range(16)]
    found = [len(jed.scan(compose(faint, 10**6).iq, sensitivity=each)) for each in (-5, 0, 2)]
    assert found == sorted(found) and found[0] < found[2]


def test_memory_stays_flat():
    iq = compose([Emission("QPSK", 0, 1 << 21, -0.3, 0.03, 15, RRC), *PAIR], 1 << 21).iq
    scanner, held = jed.Scanner(), []
    tracemalloc.start()
    for _ in range(12):
        scanner.push(iq)
        # The history's size depends on how far the threads lag, and `peak` bounds it.
        held.append(tracemalloc.get_traced_memory()[0] - scanner._history._buffer.nbytes)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert max(held[6:]) < max(held[:6]) + 1e6 and peak < 300e6


def test_bad_settings_are_refused():
    for settings, message in (
        ({"sensitivity": 9}, "sensitivity"),
        ({"model": "nuisance"}, "tunes itself"),
    ):
        with pytest.raises(jed.JedError, match=message):
            jed.scanner(**settings)
    with pytest.raises(jed.JedError, match="complex"):
        jed.scan(np.zeros(9000))


@pytest.mark.parametrize("has_end_tag", [True, False])
def test_the_block_agrees_with_the_library_across_a_retune_and_to_the_last_sample(has_end_tag):
    iq = compose(PAIR, 150_000).iq
    tags = [
        tag(0, "rx_freq", 1e8),
        tag(150_000, "rx_freq", 2e8),
        *[tag(299_999, "rx_eob")] * has_end_tag,
    ]
    flowgraph, scanner = gr.top_block(), jed.scanner(sample_rate=1e6)
    starts, signals = blocks.message_debug(), blocks.message_debug()
    flowgraph.connect(blocks.vector_source_c(np.tile(iq, 2), tags=tags), scanner)
    flowgraph.msg_connect(scanner, "starts", starts, "store")
    flowgraph.msg_connect(scanner, "signals", signals, "store")
    jed.run(flowgraph, scanner)
    expected = [
        vars(replace(each, start=each.start + first, frequency=middle + each.center))
        for first, middle in ((0, 1e8), (150_000, 2e8))
        for each in jed.scan(iq, 1e6)
    ]
    sent = [pmt.to_python(signals.get_message(at)) for at in range(signals.num_messages())]
    assert sent == expected and len(sent) == starts.num_messages() == 4
    assert scanner.listing().count("MHz") == 4


@pytest.fixture
def capture(tmp_path):
    path = tmp_path / "gqrx_20270102_030405_433920000_2000000_fc.raw"
    (compose(PAIR, 200_000).iq / 20).tofile(path)
    return path


def scanned(capsys, *arguments):
    code = main(["scan", *map(str, arguments), "--json"])
    output, errors = capsys.readouterr()
    return code, [json.loads(line) for line in output.splitlines()], errors


def validated(path):
    meta = json.loads(path.read_text())
    sigmf.validate.validate(meta)
    return meta


def test_a_table_json_a_picture_and_annotations_for_a_raw_file(capture, tmp_path, capsys):
    table = gr_jed("scan", capture).stdout.splitlines()
    assert (
        len(table) == 3
        and "QPSK" in table[1]
        and "433.5" in table[1]
        and "2027-01-02T03:04" in table[1]
    )
    out = tmp_path / "elsewhere/a.sigmf-meta"
    code, signals, _ = scanned(capsys, capture, "--plot", tmp_path / "a.png", "--annotate", out)
    assert code == 0 and list(signals[0]) == [*jed.Signal.__dataclass_fields__, "sample_rate"]
    assert imread(tmp_path / "a.png").std() > 0.1
    meta = validated(out)
    assert [(each["core:label"], each["core:sample_start"]) for each in meta["annotations"]] == [
        (each["label"], each["start"]) for each in signals
    ]
    assert meta["annotations"][0]["core:freq_lower_edge"] == pytest.approx(433.47e6, abs=1e4)
    again = jed.open_recording(out)
    np.testing.assert_array_equal(again.read(0, again.length), np.fromfile(capture, np.complex64))
    assert again.anchors[0].time == datetime(2027, 1, 2, 3, 4, 5, tzinfo=UTC)
    before = out.read_bytes()
    assert (
        "already exists" in scanned(capsys, capture, "--annotate", out)[2]
        and out.read_bytes() == before
    )


def test_annotating_in_place_keeps_everything_and_repeats_nothing(capture, tmp_path, capsys):
    capture.rename(tmp_path / "a.sigmf-data")
    mine = {"core:sample_start": 40_000, "core:comment": "café", "me:rating": 5}
    info = {
        "core:datatype": "cf32_le",
        "core:version": "1.2.0",
        "core:sample_rate": 2e6,
        "core:offset": 1000,
        "me:owner": "x",
    }
    info["core:extensions"] = [{"name": "me", "version": "1.0.0", "optional": True}]
    meta = {
        "global": info,
        "captures": [{"core:sample_start": 1000, "me:gain": 3}],
        "annotations": [mine],
    }
    path = tmp_path / "a.sigmf-meta"
    path.write_text(json.dumps(meta))
    for _ in range(2):
        assert scanned(capsys, path, "--annotate", path)[0] == 0
    after = validated(path)
    assert [each.get("core:label") for each in after["annotations"]] == ["QPSK", None, "FSK"]
    assert after["annotations"][1] == mine and after["captures"] == meta["captures"]
    assert after["annotations"][0]["core:sample_start"] == pytest.approx(21_000, abs=200)
    assert after["global"]["core:extensions"].pop()["name"] == "jed" and after["global"] == info


@pytest.mark.parametrize("jobs", [1, 2])
def test_many_files_of_which_one_is_bad(capture, tmp_path, jobs):
    audio = burst(60_000, modulations="BPSK", samples_per_symbol=40, carrier_offset=0.04, snr_db=25)
    soundfile.write(tmp_path / "b.wav", audio.real / 8, 48_000)
    (tmp_path / "c.wav").write_text("not sound")
    files = [tmp_path / "c.wav", capture, tmp_path / "b.wav"]
    result = gr_jed("scan", *files, "--jobs", jobs, "--json", "--annotate", tmp_path / "out")
    signals = [json.loads(line) for line in result.stdout.splitlines()]
    assert [(each["file"], each["label"]) for each in signals] == [
        (str(capture), "QPSK"),
        (str(capture), "FSK"),
        (str(files[2]), "BPSK"),
    ]
    assert result.returncode == 1 and "c.wav" in result.stderr and "Traceback" not in result.stderr
    assert [
        each.label for each in jed.open_recording(tmp_path / "out/b.sigmf-meta").annotations()
    ] == ["BPSK"]


@needs_shared
def test_most_real_recordings_are_found_and_named_from_the_whole_file():
    folder, right = SHARED / "recordings", []
    for segment in json.loads((folder / "manifest.json").read_text()):
        recording = jed.open_recording(folder / segment["path"], segment["format"].split("-")[0])
        signals = jed.scan(recording.read(0, recording.length), segment["sample_rate"] or 1)
        middle = segment["start"] + segment["count"] // 2
        right.append(
            any(
                each.label in segment["accept"]
                and each.start <= middle < each.start + each.count
                and abs(each.center - segment["center"]) < segment["bandwidth"] / 2
                for each in signals
            )
        )
    assert np.mean(right) >= 0.8


@pytest.mark.parametrize("seed", [1, 5, 9])
def test_a_burst_in_a_sound_cards_passband_is_not_taken_for_a_part_of_it(seed):
    iq = jed.compose([jed.Emission("MSK", 100_000, 5000, 0.13, 0.17, 5)], 170_000, seed=seed).iq
    taps = firwin(255, 0.29, window=("kaiser", 9)) * np.exp(2j * np.pi * 0.16 * np.arange(255))
    assert [each.label for each in jed.scan(lfilter(taps, 1, iq), 12e3)] == ["MSK"]
