"""Samples of the wrong type, clipped samples, and numbers that upset NumPy."""

import json
from itertools import permutations

import numpy as np
import pytest
from gnuradio import jed
from gnuradio.jed.clipping import ClippingMeter
from gnuradio.jed.recordings.raw import RAW_FORMATS, encode
from support import burst, gr_jed

LENGTH = 40_000
NOISE = np.random.default_rng(0).normal(size=2 * LENGTH).astype(np.float32).view(np.complex64)
TONE = np.exp(0.7j * np.arange(LENGTH)).astype(np.complex64)
KEYED = TONE * (np.arange(LENGTH) % 20_000 > 12_000) + 0.05 * NOISE
SYMBOLS = np.repeat(np.sign(NOISE.view(np.float32)).view(np.complex64)[::4], 4)
# Written from floats, cu32 would have nothing in its lowest byte.
PAIRINGS = [pair for pair in permutations(RAW_FORMATS, 2) if pair[0] != "cu32"]


def write(path, iq, format):
    path.write_bytes(encode(iq.astype(np.complex64), format))
    return path


@pytest.mark.parametrize(("true", "claimed"), PAIRINGS)
def test_every_wrong_pairing_names_the_right_format(tmp_path, true, claimed):
    path = write(tmp_path / f"a.{claimed}", 0.5 * KEYED, true)
    with pytest.raises(jed.JedError, match=f"give --format {true},"):
        jed.open_recording(path)
    insisted = jed.open_recording(path, claimed)
    assert insisted.length * 2 * np.dtype(RAW_FORMATS[claimed]).itemsize == path.stat().st_size


def test_a_strong_unbroken_signal_of_the_wrong_signedness_is_refused(tmp_path):
    path = write(tmp_path / "a.cu8", 0.9 * TONE + 0.01 * NOISE, "cs8")
    with pytest.raises(jed.JedError, match="give --format cs8"):
        jed.open_recording(path)


@pytest.mark.parametrize("format", RAW_FORMATS)
def test_no_level_or_pattern_is_taken_for_the_wrong_type(tmp_path, format):
    shaped = burst(LENGTH, modulations="BPSK", snr_db=np.inf).real
    for iq in (NOISE, TONE, KEYED, SYMBOLS, SYMBOLS + 0.03 * NOISE, shaped, 1j * shaped):
        for level in (0, 0.003, 0.1, 0.5, 0.9, 1, 3, 100):
            path = write(tmp_path / f"a.{format}", level * iq, format)
            assert jed.open_recording(path).length == LENGTH


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("level", [1e-30, 1e-12, 3, 3e4, 1e30])
def test_floats_of_any_level_open_with_nan_among_them(tmp_path, level):
    iq = (level * NOISE.real).astype(np.complex64)
    iq[::5], iq[1::50] = np.nan, np.inf
    iq.tofile(tmp_path / "a.cf32")
    assert len(jed.open_recording(tmp_path / "a.cf32").read(0, LENGTH)) == LENGTH


def test_a_wrong_sigmf_datatype_is_refused_and_can_be_overridden(tmp_path):
    KEYED.astype(np.complex64).tofile(tmp_path / "a.sigmf-data")
    path = tmp_path / "a.sigmf-meta"
    path.write_text(json.dumps({"global": {"core:datatype": "cf64_le", "core:sample_rate": 9}}))
    with pytest.raises(jed.JedError, match="core:datatype, give it --format cf32"):
        jed.open_recording(path)
    recording = jed.open_recording(path, "cf32")
    assert (recording.length, recording.sample_rate) == (LENGTH, 9)
    assert jed.open_recording(path, "sigmf").length == LENGTH // 2


def clipped(iq, rail):
    return iq.astype(np.complex64).view(np.float32).clip(-rail, rail).view(np.complex64)


@pytest.mark.parametrize(
    ("iq", "full_scale", "is_clipping"),
    [
        (clipped(2 * KEYED, 1), 1, True),
        (clipped(KEYED / 8, 1 / 16), 1, True),
        (clipped(3000 * KEYED, 2047), None, True),
        (0.7 * KEYED, 1, False),
        (np.rint(NOISE / 2) / 128, 1, False),
        (3000 * KEYED, None, False),
        (TONE, None, False),
        (SYMBOLS, None, False),
    ],
)
def test_clipping_is_found_at_any_full_scale(iq, full_scale, is_clipping):
    assert bool(ClippingMeter(full_scale).push(iq.astype(np.complex64))) == is_clipping


@pytest.mark.parametrize("command", ["classify", "scan"])
def test_clipping_gets_one_line(tmp_path, command):
    result = gr_jed(command, write(tmp_path / "a.cu8", 2 * np.tile(KEYED, 8), "cu8"), "--json")
    assert result.returncode == 0
    assert result.stderr.count("\n") == 1 and "samples are clipping" in result.stderr


def test_no_numpy_warning_reaches_a_user_even_from_a_worker(tmp_path):
    files = [write(tmp_path / name, 0.5 * KEYED, "cs16") for name in ("a.cf32", "b.cf32")]
    result = gr_jed("scan", *files, "--format", "cf32", "--jobs", 2, "--plot", tmp_path / "plots")
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.filterwarnings("error")
def test_a_signal_found_at_the_last_sample_makes_no_empty_decision():
    random, length = np.random.default_rng(460), 16384
    noise = random.normal(size=2 * length).view(complex)
    faint = 0.6 * np.exp(0.5j * np.cumsum(random.normal(size=length))) * (np.arange(length) > 9000)
    decisions = jed.classify(noise + faint)
    assert min(each.count for each in decisions) > 0
    assert all(np.isfinite(each.confidence) for each in jed.pool_bursts(decisions))
