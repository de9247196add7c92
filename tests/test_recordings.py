import json

import numpy as np
import pytest
import soundfile
from gnuradio import jed
from support import SHARED, burst, needs_shared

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
