"""WAV, SDRangel, File Meta Sink and SigMF headers, as recorders really leave them."""

import json
import struct
from datetime import UTC, datetime, timedelta

import numpy as np
import pmt
import pytest
import soundfile
from gnuradio import blocks, gr, jed
from support import burst, tag

IQ = 0.2 * burst(3000)
SHORTS = np.rint(IQ.view(np.float32) * 32768).astype("<i2")
TIME = datetime(2026, 1, 2, 3, 4, 5, tzinfo=UTC)


def chunk(name, content):
    return name + struct.pack("<I", len(content)) + content + bytes(len(content) % 2)


TRAILER = chunk(b"LIST", b"INFO" + chunk(b"ICMT", b"x" * 701)) + chunk(b"id3 ", b"ID3")


def wav_header(size, before=b"", signature=b"RIFF"):
    layout = chunk(b"fmt ", struct.pack("<HHIIHH", 1, 2, 250_000, 1_000_000, 4, 16))
    return signature + bytes(4) + b"WAVE" + before + layout + b"data" + struct.pack("<I", size)


def whole(recording):
    return recording.read(0, recording.length)


@pytest.mark.parametrize("trailer", [b"", TRAILER])
@pytest.mark.parametrize("stated", [0, 4000, SHORTS.nbytes, 2**31 - 1, 2**32 - 1])
def test_a_wav_with_any_stated_size_gives_its_samples_and_no_more(tmp_path, stated, trailer):
    (tmp_path / "a.wav").write_bytes(wav_header(stated) + SHORTS.tobytes() + trailer)
    np.testing.assert_allclose(whole(jed.open_recording(tmp_path / "a.wav")), IQ, atol=1e-4)


@pytest.mark.parametrize("trailer", [b"TAG" + bytes(125), chunk(b"mine", bytes(2000))])
def test_what_follows_a_right_size_is_not_samples(tmp_path, trailer):
    (tmp_path / "a.wav").write_bytes(wav_header(SHORTS.nbytes) + SHORTS.tobytes() + trailer)
    assert jed.open_recording(tmp_path / "a.wav").length == len(IQ)


@pytest.mark.parametrize("trailer", [b"", TRAILER, chunk(b"mine", bytes(2000))])
@pytest.mark.parametrize(("signature", "wraps"), [(b"RIFF", 1), (b"RIFF", 3), (b"BW64", 1)])
def test_a_wav_past_4_gib(tmp_path, signature, wraps, trailer):
    size = wraps * 2**32 + 4000
    sizes = chunk(b"ds64", struct.pack("<QQQI", 0, size, 0, 0))
    header = wav_header(4000) if signature == b"RIFF" else wav_header(2**32 - 1, sizes, signature)
    with (tmp_path / "a.wav").open("wb") as file:  # sparse
        file.write(header)
        file.seek(size - SHORTS.nbytes, 1)
        file.write(SHORTS.tobytes() + trailer)
    recording = jed.open_recording(tmp_path / "a.wav")
    assert recording.length == size // 4
    np.testing.assert_allclose(recording.read(size // 4 - len(IQ), len(IQ)), IQ, atol=1e-4)


@pytest.mark.parametrize("container", ["WAV", "WAVEX", "RF64"])
@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_24", "PCM_32", "FLOAT", "DOUBLE", "ULAW"])
def test_wav_samples_are_those_that_libsndfile_reads(tmp_path, container, subtype):
    path = tmp_path / "a.wav"
    soundfile.write(path, IQ.view(np.float32).reshape(-1, 2), 8000, subtype, format=container)
    expected = soundfile.read(path, dtype="float32")[0].view(np.complex64)[:, 0]
    assert np.array_equal(whole(jed.open_recording(path)), expected)


def test_a_wav_is_known_by_its_signature_unless_a_format_is_given(tmp_path):
    (tmp_path / "a.cs16").write_bytes(wav_header(SHORTS.nbytes) + SHORTS.tobytes())
    assert jed.open_recording(tmp_path / "a.cs16").sample_rate == 250_000
    assert jed.open_recording(tmp_path / "a.cs16", "cs16").length == len(IQ) + 11


def binary_auxi(hour=3, frequency=433_920_000):
    return struct.pack("<8H16xI128x", 2026, 1, 5, 2, hour, 4, 5, 0, frequency)


XML = '<?xml version="1.0"?><SDR-XML-Root><Definition {} RadioCenterFreq="433920000"/>'


@pytest.mark.parametrize("is_last", [False, True])
@pytest.mark.parametrize(
    ("name", "auxi", "frequency"),
    [
        ("a.wav", binary_auxi(), 433.92e6),
        ("a.wav", XML.format(f'UTCSeconds="{TIME.timestamp():.0f}"').encode("utf-16-le"), 433.92e6),
        ("a.wav", XML.format('CurrentTimeUTC="02-01-2026 03:04:05"').encode("utf-8-sig"), 433.92e6),
        ("local_2026-01-02T03_04_05_000.wav", binary_auxi(hour=12), 433.92e6),
        ("a_5800MHz.wav", binary_auxi(frequency=5_800_000_000 % 2**32), 5.8e9),
        ("SDRSharp_20260102_030405Z_7000Hz_IQ.wav", bytes(164), 7000),
    ],
    ids=["binary", "utf-16", "utf-8", "local time", "wrapped frequency", "empty"],
)
def test_auxi_gives_frequency_and_time(tmp_path, name, auxi, frequency, is_last):
    before, after = (b"", chunk(b"auxi", auxi))[:: 1 if is_last else -1]
    (tmp_path / name).write_bytes(wav_header(SHORTS.nbytes, before) + SHORTS.tobytes() + after)
    (anchor,) = jed.open_recording(tmp_path / name).anchors
    assert (anchor.time, anchor.frequency, anchor.sample_rate) == (TIME, frequency, 250e3)


@pytest.mark.parametrize(("bits", "ticks"), [(16, 1), (24, 1000)])
def test_sdriq(tmp_path, bits, ticks):
    header = struct.pack("<IQQI8x", 250_000, 5_800_000_000, int(TIME.timestamp()) * ticks, bits)
    data = SHORTS if bits == 16 else SHORTS.astype("<i4") * 256
    (tmp_path / "a.sdriq").write_bytes(header + data.tobytes())
    recording = jed.open_recording(tmp_path / "a.sdriq")
    np.testing.assert_allclose(whole(recording), IQ, atol=1e-4)
    (anchor,) = recording.anchors
    assert (anchor.time, anchor.frequency, anchor.sample_rate) == (TIME, 5.8e9, 250e3)


def record(path, is_detached, tags=(), as_shorts=False):
    """Through GNU Radio's own File Meta Sink, in segments of 256 samples."""
    if as_shorts:
        source, kind = (
            blocks.vector_source_s(SHORTS.tolist(), vlen=2),
            (blocks.GR_FILE_SHORT, False),
        )
    else:
        source, kind = blocks.vector_source_c(IQ, tags=tags), (blocks.GR_FILE_FLOAT, True)
    sink = blocks.file_meta_sink(
        4 if as_shorts else 8, str(path), 1000, 1, *kind, 256, pmt.make_dict(), is_detached
    )
    flowgraph = gr.top_block()
    flowgraph.connect(source, sink)
    flowgraph.run()
    sink.close()
    return path


def time_tag(offset, later_s):
    made = tag(offset, "rx_time")
    made.value = pmt.make_tuple(
        pmt.from_uint64(int(TIME.timestamp()) + later_s), pmt.from_double(0)
    )
    return made


@pytest.mark.parametrize("is_detached", [False, True])
def test_file_meta_sink_breaks_only_at_retunes_and_gaps(tmp_path, is_detached):
    tags = [time_tag(0, 0), tag(0, "rx_freq", 1e8), tag(300, "note", "anything")]
    tags += [tag(1000, "rx_freq", 2e8), time_tag(2000, 60)]
    recording = jed.open_recording(record(tmp_path / "a.dat", is_detached, tags))
    assert np.array_equal(whole(recording), IQ) and recording.sample_rate == 1000
    assert [(each.start, each.frequency, each.time) for each in recording.anchors] == [
        (0, 1e8, TIME),
        (1000, 2e8, TIME + timedelta(seconds=1)),
        (2000, 2e8, TIME + timedelta(seconds=60)),
    ]


@pytest.mark.parametrize("is_detached", [False, True])
def test_file_meta_sink_of_integers_with_no_clock(tmp_path, is_detached):
    record(tmp_path / "a.cfile", is_detached, as_shorts=True)
    recording = jed.open_recording(tmp_path / ("a.cfile" + ".hdr" * is_detached))
    np.testing.assert_allclose(whole(recording), IQ, atol=1e-4)
    assert [each.time for each in recording.anchors] == [None]


def test_file_meta_sink_that_was_killed_or_damaged(tmp_path):
    path = record(tmp_path / "a.cfile", False)
    before, key, after = path.read_bytes().rpartition(b"bytes\x0b")
    path.write_bytes(before + key + bytes(8) + after[8:])
    assert np.array_equal(whole(jed.open_recording(path, "cf32")), IQ)
    path.write_bytes(before + b"bites\x0b" + after)
    with pytest.raises(jed.JedError, match="damaged File Meta Sink header: it lacks bytes"):
        jed.open_recording(path)


def test_a_rate_that_changes_is_refused(tmp_path):
    path = record(tmp_path / "a.cfile", False, [tag(700, "rx_rate", 2000.0)])
    with pytest.raises(jed.JedError, match="changes its sample rate at sample 700"):
        jed.open_recording(path)
    assert jed.open_recording(path, sample_rate=2000).breaks == (700,)


def open_sigmf(folder, captures, annotations=(), **info):
    def core(fields):
        return {f"core:{key}": value for key, value in fields.items()}

    meta = {
        "global": core({"datatype": "cf32_le", "sample_rate": 1000, **info}),
        "captures": [core(each) for each in captures],
        "annotations": [core(each) for each in annotations],
    }
    IQ.tofile(folder / "a.sigmf-data")
    (folder / "a.sigmf-meta").write_text(json.dumps(meta))
    return jed.open_recording(folder / "a.sigmf-meta")


@pytest.mark.parametrize(
    ("first", "second", "is_break"),
    [
        ({"global_index": 70}, {"global_index": 1070}, False),
        ({"global_index": 70}, {"global_index": 1071}, True),
        ({}, {"global_index": 1000}, False),
        ({"global_index": 0, "frequency": 1e8}, {"global_index": 1000}, False),
        ({"global_index": 0, "frequency": 1e8}, {"global_index": 1000, "frequency": 2e8}, True),
        ({"datetime": "2026-01-02T03:04:05Z"}, {"datetime": "2026-01-02T03:04:06Z"}, False),
        ({"datetime": "2026-01-02T03:04:05Z"}, {"datetime": "2026-01-02T03:04:06.1Z"}, True),
        ({}, {}, True),
    ],
)
def test_a_capture_that_continues_the_last_is_no_break(tmp_path, first, second, is_break):
    recording = open_sigmf(tmp_path, [{"sample_start": 0} | first, {"sample_start": 1000} | second])
    assert recording.breaks == (1000,) * is_break


def test_an_offset_counts_without_captures(tmp_path):
    recording = open_sigmf(tmp_path, [], [{"sample_start": 1500, "label": "a"}], offset=500)
    assert [(each.start, each.count) for each in recording.annotations()] == [(1000, 2000)]


def test_annotations_are_cut_to_what_was_recorded(tmp_path):
    def marked(label, start, low, high):
        edges = {"freq_lower_edge": 1e6 + low, "freq_upper_edge": 1e6 + high}
        return {"sample_start": start, "label": label, **edges}

    annotations = [marked("wide", 0, 0, 9000), marked("all", 0, -1e6, 1e5)]
    annotations += [marked("beside", 0, 600, 700), marked("late", 5000, 0, 100)]
    recording = open_sigmf(tmp_path, [{"sample_start": 0, "frequency": 1e6}], annotations)
    with pytest.warns(UserWarning, match="annotation 3 and 1 more"):
        kept = [(each.label, each.center, each.bandwidth) for each in recording.annotations()]
    assert kept == [("wide", 0.25, 0.5), ("all", 0, 1)]
