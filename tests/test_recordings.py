import json
import os
import struct
import tarfile
import threading
import tracemalloc
from datetime import UTC, datetime

import numpy as np
import pytest
import sigmf
import soundfile
from gnuradio import jed
from gnuradio.jed.recordings import open_source
from gnuradio.jed.recordings.names import read_name
from gnuradio.jed.units import si_number
from support import SHARED, burst, gr_jed, needs_shared, run_chain, tagged

IQ = 0.2 * burst(3000)
PARTS = IQ.view(np.float32)
STORED = {
    "cf32_le": PARTS,
    "cf64_be": PARTS.astype(">f8"),
    "ci16_le": np.rint(PARTS * 32768).astype("<i2"),
    "ci32_be": np.rint(PARTS * 2.0**31).astype(">i4"),
    "ci8": np.rint(PARTS * 128).astype("i1"),
    "cu8": np.rint(PARTS * 128 + 127.5).astype("u1"),
}


def whole(path, format=None):
    return np.concatenate([chunk for _, chunk in jed.open_recording(path, format).chunks()])


def write_sigmf(folder, data, info, captures=()):
    (folder / "a.sigmf-data").write_bytes(data)
    meta = {"global": {"core:datatype": "cf32_le", **info}, "captures": list(captures)}
    (folder / "a.sigmf-meta").write_text(json.dumps(meta), encoding="utf-8-sig")
    return folder / "a.sigmf-meta"


@pytest.mark.parametrize(
    ("name", "kind"),
    [("a.cf32", "cf32_le"), ("a.CS16", "ci16_le"), ("a.complex16s", "ci8"), ("a.cu8", "cu8")],
)
def test_raw_files(tmp_path, name, kind):
    STORED[kind].tofile(tmp_path / name)
    np.testing.assert_allclose(whole(tmp_path / name), IQ, atol=0.006)
    np.testing.assert_allclose(jed.open_recording(tmp_path / name).read(7, 9), IQ[7:16], atol=0.006)


@pytest.mark.parametrize("kind", STORED)
def test_sigmf_datatypes_with_header_and_trailer(tmp_path, kind):
    info = {"core:datatype": kind, "core:sample_rate": 2e6, "core:trailing_bytes": 3}
    captures = [{"core:sample_start": 0, "core:header_bytes": 5}]
    path = write_sigmf(tmp_path, b"hello" + STORED[kind].tobytes() + b"bye", info, captures)
    np.testing.assert_allclose(whole(path), IQ, atol=0.006)
    assert jed.open_recording(path.with_suffix(".sigmf-data")).sample_rate == 2e6


def test_no_chunk_spans_two_captures(tmp_path):
    captures = [{"core:sample_start": 100}, {"core:sample_start": 1100}]
    path = write_sigmf(tmp_path, IQ.tobytes(), {"core:offset": 100}, captures)
    assert [(at, len(chunk)) for at, chunk in jed.open_recording(path).chunks(10, 2000)] == [
        (10, 990),
        (1000, 1010),
    ]


@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16", "FLOAT"])
def test_stereo_wav_is_iq(tmp_path, subtype):
    soundfile.write(tmp_path / "a.wav", PARTS.reshape(-1, 2), 8000, subtype)
    np.testing.assert_allclose(whole(tmp_path / "a.wav"), IQ, atol=0.012)


@pytest.mark.parametrize("channels", [1, 2])
def test_audio_becomes_its_analytic_signal_across_chunks(tmp_path, channels):
    wanted = 0.5 * np.exp(2j * np.pi * 0.0123 * np.arange(300_000))
    soundfile.write(tmp_path / "a.wav", np.tile(wanted.real[:, None], channels), 8000)
    np.testing.assert_allclose(whole(tmp_path / "a.wav")[1024:-1024], wanted[1024:-1024], atol=1e-3)


def test_a_partial_last_sample_is_dropped_with_a_warning(tmp_path):
    (tmp_path / "a.cf32").write_bytes(IQ.tobytes()[:-3])
    with pytest.warns(UserWarning, match="partial sample"):
        assert np.array_equal(whole(tmp_path / "a.cf32"), IQ[:-1])


@pytest.mark.parametrize(
    ("info", "cause"),
    [
        ({"core:datatype": "cf7"}, "no datatype 'cf7'"),
        ({"core:num_channels": 2}, "2 channels"),
        ({"core:sample_rate": "fast"}, "core:sample_rate must be"),
        ({"core:datatype": 4}, "not valid SigMF"),
    ],
)
def test_bad_sigmf_names_its_cause(tmp_path, info, cause):
    with pytest.raises(jed.JedError, match=cause):
        jed.open_recording(write_sigmf(tmp_path, IQ.tobytes(), info))


@needs_shared
def test_real_bpsk_and_qpsk_recordings():
    folder, right = SHARED / "recordings", []
    for segment in json.loads((folder / "manifest.json").read_text()):
        if segment["accept"] in (["BPSK"], ["QPSK"]):
            recording = jed.open_recording(
                folder / segment["path"], segment["format"].split("-")[0]
            )
            hints = {name: segment[name] for name in ("sample_rate", "center", "symbol_rate")}
            decisions = jed.classify(
                recording.read(segment["start"], segment["count"]), model="nuisance", **hints
            )
            named = sum(each.count for each in decisions if each.label in segment["accept"])
            right.append(named > segment["count"] / 2)
    assert len(right) > 20
    assert np.mean(right) >= 0.8


def test_headers_between_captures_with_their_times_and_frequencies(tmp_path):
    data = b"abc" + IQ[:1000].tobytes() + b"defgh" + IQ[1000:].tobytes()
    captures = [
        {"core:sample_start": 0, "core:header_bytes": 3, "core:frequency": 1e8},
        {
            "core:sample_start": 1000,
            "core:header_bytes": 5,
            "core:frequency": 2e8,
            "core:datetime": "2026-03-04T05:06:07.123456789Z",
        },
    ]
    path = write_sigmf(tmp_path, data, {"core:sample_rate": 1000}, captures)
    assert np.array_equal(jed.open_recording(path).read(500, 1000), IQ[500:1500])
    lines = gr_jed("classify", path, "--json", "--model", "nuisance", "--rule", "fixed:1024").stdout
    said = [(each["time"], each["frequency"]) for each in map(json.loads, lines.splitlines())]
    assert said == [
        (None, 1e8),
        ("2026-03-04T05:06:07.123456Z", 2e8),
        ("2026-03-04T05:06:08.147456Z", 2e8),
    ]


@pytest.mark.parametrize("domain", "cr")
@pytest.mark.parametrize(
    "kind", ["f64_le", "f32_be", "i32_le", "i16_be", "u32_le", "u16_be", "i8", "u8"]
)
def test_every_sigmf_datatype(tmp_path, domain, kind):
    bits = int(kind[1:].split("_")[0])
    stored = np.dtype(f"{'<>'[kind.endswith('be')]}{kind[0]}{bits // 8}")
    values = (
        PARTS.astype(float)
        if kind[0] == "f"
        else (PARTS.astype(float) + (kind[0] == "u")) * 2.0 ** (bits - 1)
    )
    iq = whole(
        write_sigmf(tmp_path, values.astype(stored).tobytes(), {"core:datatype": domain + kind})
    )
    np.testing.assert_allclose(iq.view(np.float32) if domain == "c" else iq.real, PARTS, atol=0.012)


@pytest.mark.parametrize("ending", [".sigmf", ".sigmf.gz", ".sigmf.xz", ".sigmf.zip"])
def test_archives_that_the_sigmf_package_writes(tmp_path, ending):
    made = sigmf.fromarray(IQ)
    made.sample_rate = 5e5
    made.tofile(tmp_path / f"a{ending}")
    assert np.array_equal(whole(tmp_path / f"a{ending}"), IQ)
    assert jed.open_recording(tmp_path / f"a{ending}").sample_rate == 5e5
    (tmp_path / f"b{ending}").write_bytes((tmp_path / f"a{ending}").read_bytes()[:9000])
    with pytest.raises(jed.JedError, match="damaged"):
        whole(tmp_path / f"b{ending}")


def test_an_archive_of_two_recordings_is_refused(tmp_path):
    path = write_sigmf(tmp_path, IQ.tobytes(), {})
    with tarfile.open(tmp_path / "two.sigmf", "w") as tar:
        tar.add(path, "a/a.sigmf-meta")
        tar.add(path, "b/b.sigmf-meta")
    with pytest.raises(jed.JedError, match="holds 2 SigMF recordings"):
        whole(tmp_path / "two.sigmf")


def test_one_channel_of_several(tmp_path):
    path = write_sigmf(tmp_path, np.stack([-IQ, IQ], 1).tobytes(), {"core:num_channels": 2})
    assert np.array_equal(jed.open_recording(path, channel=1).read(5, 99), IQ[5:104])


def write_kiwi(path, iq):
    body = b"WAVEfmt " + struct.pack("<IHHIIHH", 16, 1, 2, 12001, 48004, 4, 16)
    for part in np.array_split(iq, -(-len(iq) // 512)):
        data = np.rint(part.view(np.float32) * 32768).astype("<i2").tobytes()
        body += b"kiwi" + struct.pack("<I10x", 10) + b"data" + struct.pack("<I", len(data)) + data
    path.write_bytes(b"RIFF" + struct.pack("<I", len(body)) + body)


def test_one_signal_in_every_format_gets_one_label(tmp_path):
    iq = 0.15 * burst(
        20_000, modulations="8PSK", samples_per_symbol=9, snr_db=25, carrier_offset=0.2
    )
    pairs = iq.view(np.float32).reshape(-1, 2)
    writers = {
        "a.CF32": iq.tofile,
        "gqrx_20260102_030405_433920000_250000_fc.raw": iq.tofile,
        "a.Cu8": np.rint(pairs * 128 + 127.5).astype("u1").tofile,
        "a.sc16": np.rint(pairs * 32768).astype("<i2").tofile,
        "complex.npy": lambda path: np.save(path, iq.astype(">c16")),
        "pairs.npy": lambda path: np.save(path, (pairs * 32768).astype(np.int16)),
        "audio.npy": lambda path: np.save(path, iq.real),
        "no_q.cf32": iq.real.astype(np.complex64).tofile,
        "8.wav": lambda path: soundfile.write(path, pairs, 8000, "PCM_U8"),
        "24.WAV": lambda path: soundfile.write(path, pairs, 8000, "PCM_24"),
        "rf64.wav": lambda path: soundfile.write(path, pairs, 8000, "FLOAT", format="RF64"),
        "mono.wav": lambda path: soundfile.write(path, iq.real, 8000),
        "kiwi.wav": lambda path: write_kiwi(path, iq),
        "a.sigmf": sigmf.fromarray(iq).tofile,
    }
    for name, write in writers.items():
        write(tmp_path / name)
        samples = whole(tmp_path / name)
        rows = [(row.label, round(row.center, 2)) for row in jed.pool_bursts(jed.classify(samples))]
        assert (name, len(samples), rows) == (name, len(iq), [("8PSK", 0.2)])


def test_baseband_with_no_q_is_not_taken_for_audio(tmp_path):
    iq = burst(20_000, modulations="BPSK", carrier_offset=0, phase=0).real.astype(np.complex64)
    iq.tofile(tmp_path / "a.cf32")
    assert np.array_equal(whole(tmp_path / "a.cf32"), iq)


@pytest.mark.parametrize(
    ("name", "time", "frequency", "rate"),
    [
        ("gqrx_20260102_030405_433920000_2400000_fc", (2026, 1, 2, 3, 4, 5), 433.92e6, 2.4e6),
        ("SDRSharp_20260102_030405Z_137100000Hz_IQ", (2026, 1, 2, 3, 4, 5), 137.1e6, None),
        ("SDRSharp_20130919_004154Z_14085kHz_IQ", (2013, 9, 19, 0, 41, 54), 14.085e6, None),
        ("20171127T104156Z_77500_SOMEONE_iq", (2017, 11, 27, 10, 41, 56), 77_500, None),
        ("g001_433.92M_250k", None, 433.92e6, 250e3),
        ("door-868.3MHz-1.024MSps", None, 868.3e6, 1.024e6),
        ("from_433M_to_434M_20261399_000000Z", None, None, None),
        ("4kids_bpsk1200_8PSK", None, None, None),
    ],
)
def test_file_names(name, time, frequency, rate):
    said = read_name(name)
    assert (said.time, said.frequency, said.sample_rate) == (
        time and datetime(*time, tzinfo=UTC),
        frequency,
        rate,
    )


def test_a_header_beats_a_name_and_an_option_beats_both(tmp_path):
    soundfile.write(tmp_path / "a_7M_250k.wav", PARTS.reshape(-1, 2), 8000)
    assert jed.open_recording(tmp_path / "a_7M_250k.wav").sample_rate == 8000
    (anchor,) = jed.open_recording(tmp_path / "a_7M_250k.wav", sample_rate=5, frequency=9).anchors
    assert (anchor.sample_rate, anchor.frequency) == (5, 9)


def test_numbers_take_suffixes():
    texts = ["2.4M", "2.4m", "2400k", "2.4e6", " 2.4 MHz", "0.0024G", "2_400_000"]
    assert {si_number(text) for text in texts} == {2_400_000}
    for text in ("2,4M", "M", "nan", "1e9999", ""):
        with pytest.raises(jed.JedError, match="not a number"):
            si_number(text)


def test_standard_input_is_read_as_the_file_is(tmp_path):
    path = tmp_path / "a.cu8"
    path.write_bytes(np.tile(STORED["cu8"], 120).tobytes() + b"x")
    options = "--json", "--rate", "2.4M", "--freq", "100M", "--start", "1.001k"
    with path.open("rb") as file:
        piped = gr_jed("classify", "-", "--format", "cu8", *options, stdin=file)
    read = gr_jed("classify", path, *options)
    spans = [
        [
            (d["start"], d["count"], d["label"], d["frequency"])
            for d in map(json.loads, each.stdout.splitlines())
        ]
        for each in (piped, read)
    ]
    assert spans[0] == spans[1] and spans[0][0][0] == 1001
    assert "standard input ends in a partial sample" in piped.stderr
    assert "give --format" in gr_jed("classify", "-", input="").stderr
    assert "no samples" in gr_jed("classify", "-", "--format", "cu8", input="").stderr


def test_a_pipe_may_deliver_any_number_of_bytes_at_a_time(tmp_path):
    os.mkfifo(tmp_path / "a.cs16")

    def dribble():
        with (tmp_path / "a.cs16").open("wb", 0) as pipe:
            for part in np.array_split(STORED["ci16_le"].view(np.uint8), 1009):
                pipe.write(part)

    threading.Thread(target=dribble).start()
    chunks = list(open_source(tmp_path / "a.cs16").chunks(7))
    np.testing.assert_allclose(np.concatenate([chunk for _, chunk in chunks]), IQ[7:], atol=1e-4)


@pytest.mark.parametrize(
    "array", [np.array([{}], object), np.zeros((5, 3)), np.array(["a", "b"]), np.zeros(0)]
)
def test_an_npy_file_of_anything_else_is_refused(tmp_path, array):
    np.save(tmp_path / "a.npy", array)
    with pytest.raises(jed.JedError, match=r"a\.npy"):
        jed.open_recording(tmp_path / "a.npy")


def test_reading_takes_flat_memory(tmp_path):
    with (tmp_path / "a.cu8").open("wb") as file:
        file.truncate(200_000_000)
    tracemalloc.start()
    assert sum(len(chunk) for _, chunk in jed.open_recording(tmp_path / "a.cu8").chunks()) == 10**8
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10_000_000


def test_the_source_block_tags_each_capture_and_the_classifier_reads_them(tmp_path):
    captures = [
        {"core:sample_start": at, "core:frequency": f, "core:datetime": "2026-01-01T00:00:00.25Z"}
        for at, f in ((0, 1e8), (1000, 2e8))
    ]
    path = write_sigmf(tmp_path, IQ.tobytes(), {"core:sample_rate": 1000}, captures)
    sink = run_chain(
        jed.recording_source(path, start=500), jed.classifier("nuisance", "fixed:4096")
    )
    assert np.array_equal(np.array(sink.data(), np.complex64), IQ[500:])
    assert tagged(sink, "rx_rate") == [(0, 1000), (500, 1000)]
    assert [offset for offset, _ in tagged(sink, "rx_eob")] == [499, 2499]
    second = datetime(2026, 1, 1, tzinfo=UTC).timestamp()
    assert [(d["frequency"], d["time"], d["reason"]) for _, d in tagged(sink, "jed_decision")] == [
        (1e8, (second, 0.75), "end"),
        (2e8, (second, 0.25), "end"),
    ]


@needs_shared
def test_other_peoples_formats_read_whole_or_name_their_cause():
    lengths, causes = {}, {}
    for path in sorted((SHARED / "formats").glob("*/*")):
        try:
            lengths[path.name] = len(whole(path))
        except jed.JedError as error:
            causes[path.name] = str(error)
    assert causes.keys() == {"minimal.sigmf-meta", "sigmf_logo.sigmf-meta", "sigmf_logo.sigmf-data"}
    assert "needs minimal.sigmf-data" in causes["minimal.sigmf-meta"]
    assert "2 channels" in causes["sigmf_logo.sigmf-meta"]
    assert lengths["20171127T104156Z_77500_HB9RYZ_iq.wav"] == 353_792
    assert (lengths["sample.sigmf-meta"], lengths["test_16bit_1chunk.wav"]) == (16, 4)


def test_a_bad_time_does_not_lock_the_samples_away(tmp_path):
    path = write_sigmf(tmp_path, IQ.tobytes(), {}, [{"core:datetime": "last Tuesday"}])
    with pytest.warns(UserWarning, match="core:datetime of 'last Tuesday'"):
        assert np.array_equal(whole(path), IQ)
