"""`gr_jed inspect`, and the page, flowgraphs and rtl_433 line that it writes."""

import json
import re
import shlex
import subprocess
import sys

import numpy as np
import payloads
import pytest
import soundfile
from gnuradio import jed
from gnuradio.jed.cli import main
from gnuradio.jed.recordings.raw import encode
from support import ROOT, gr_jed


@pytest.fixture
def inspect(capsys):
    def run(*arguments):
        status = main(["inspect", *map(str, arguments)])
        return status, *capsys.readouterr()

    return run


def saved(path, iq):
    iq = 0.5 * iq / np.abs(iq).max()
    if path.suffix == ".npy":
        np.save(path, iq)
    else:
        path.write_bytes(encode(iq, path.suffix[1:]))
    return path


def test_the_readmes_capture_goes_to_bits(tmp_path):
    lines = re.findall(r"gr_jed (\w+ remote\.[^#\n]*)", (ROOT / "README.md").read_text())
    results = [gr_jed(*shlex.split(line), cwd=tmp_path) for line in lines]
    assert [each.returncode for each in results] == [0] * 4
    assert re.search(r"coding +PWM.*Packet 1: \d+ bits", results[-1].stdout, re.DOTALL)


def test_json_and_choosing_a_signal(tmp_path, inspect):
    sent = [payloads.burst("PPM", 1), payloads.burst("QPSK", 1)]
    path = saved(tmp_path / "a.cf32", np.concatenate([each.iq for each in sent]))
    first, second = map(json.loads, inspect(path, "--json")[1].splitlines())
    assert (first["label"], first["locked"], first["parameters"]["coding"]) == ("OOK", True, "PPM")
    assert first["bits"] == first["packets"][0]["bits"] == "".join(map(str, sent[0].bits))
    assert json.loads(inspect(path, "--json", "--signal", 2)[1]) == second
    assert inspect(path, "--signal", 3) == (1, "", "gr_jed: there is no signal 3; 2 were found\n")


def test_the_page_stands_alone_and_keeps_a_name_as_text(tmp_path, inspect):
    kinds = "Manchester", "4FSK", "BPSK"
    path = saved(
        tmp_path / "<script>$x$.cf32", np.concatenate([payloads.burst(k, 1).iq for k in kinds])
    )
    assert inspect(path, "--rate", "1M", "--html", tmp_path / "a.html")[0] == 0
    text = (tmp_path / "a.html").read_text()
    assert "<script" not in text
    assert set(re.findall(r'(?:src|href)="(\w+)', text)) == {"data"}
    shown = " ".join(re.findall(r'alt="(.*?)"', text))
    for name in ("Constellation", "Eye", "frequency", "widths", "Symbol-rate", "Probabilities"):
        assert name in shown


@pytest.mark.parametrize("kind", [*payloads.CODES, "FSK"])
def test_rtl_433_yields_the_same_bits_from_the_printed_line(tmp_path, inspect, kind):
    seed = next(n for n in range(99) if _suits_rtl_433(payloads.burst(kind, n, count=80), kind))
    sent = payloads.burst(kind, seed, 35, 80)
    (line,) = re.findall(r"rtl_433 .*", inspect(saved(tmp_path / "it's_OOK_250k.cu8", sent.iq))[1])
    output = subprocess.check_output([*shlex.split(line), "-F", "json"], text=True)
    rows = [f"{int('1' + row, 16):b}"[1:] for row in re.findall(r'"\{\d+\}(\w+)"', output)]
    # It misses the opening of FSK, and takes that of Manchester for zeros.
    assert any("".join(map(str, sent.bits[8:-4])) in row for row in rows)


def _suits_rtl_433(sent, kind):
    is_centred = abs(sent.truth["center"]) < 0.03 and sent.truth.get("index", 0) > 1.5
    return sent.truth["symbol_rate"] < 0.04 and (is_centred or kind != "FSK")


@pytest.fixture
def demodulated(tmp_path, inspect, grcc, environment):
    def run(path, *options):
        assert inspect(path, "--rate", "200k", "--grc", tmp_path / "a.grc", *options)[0] == 0
        assert "id: jed_" not in (tmp_path / "a.grc").read_text()
        result = grcc(tmp_path / "a.grc")
        assert result.returncode == 0, result.stdout + result.stderr
        (script,) = tmp_path.glob("demodulate_*.py")
        subprocess.run([sys.executable, script], env=environment, check=True, timeout=60)

    return run


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        ("BPSK", "a.cf32"),
        ("QPSK", "it's ${ä}.cs16"),
        ("FSK", "a.cu8"),
        ("GMSK", "a.cs8"),
        ("4FSK", "a.cf32"),
        ("NRZ", "b.npy"),
    ],
)
def test_a_flowgraph_recovers_the_payload(tmp_path, demodulated, kind, name):
    sent = payloads.burst(kind, 3, 25, 1000)
    demodulated(saved(tmp_path / name, sent.iq))
    bits = (tmp_path / "a.bits").read_bytes()
    after_locking = (each[200:-2].astype(np.uint8) for each in payloads.readings(kind, sent.bits))
    assert any(each.tobytes() in bits for each in after_locking)


@pytest.mark.parametrize("label", ["AM", "FM"])
def test_a_flowgraph_and_the_audio_option_recover_a_tone(tmp_path, demodulated, label):
    tone = np.sin(2 * np.pi * 0.005 * np.arange(100_000))
    clean = 1 + 0.6 * tone + 0j if label == "AM" else np.exp(2j * np.pi * 0.02 * tone.cumsum())
    path = saved(tmp_path / "a.cf32", payloads.on_air(clean, 0.2, 25, np.random.default_rng(0)))
    demodulated(path, "--labels", label, "--audio", tmp_path / "own.wav")
    for name in ("a.audio.wav", "own.wav"):
        audio, rate = soundfile.read(tmp_path / name)
        power = np.abs(np.fft.rfft(audio)) ** 2
        is_near = np.abs(np.fft.rfftfreq(len(audio), 1 / rate) - 1000) < 30
        assert power[is_near].sum() > 0.9 * power.sum()


def test_nothing_is_replaced_or_left_behind(tmp_path, inspect):
    path = saved(tmp_path / "a.cf32", payloads.burst("BPSK", 1).iq)
    (tmp_path / "old.wav").write_bytes(b"precious")
    for options, cause in (
        (("--audio", tmp_path / "old.wav"), "already exists"),
        (("--audio", tmp_path / "new.wav"), "AM, FM or SSB"),
        (("--html", path), "ends in .html"),
        (("--labels", "QBSK"), "no label"),
    ):
        status, _, errors = inspect(path, "--rate", "1M", *options)
        assert status == 1
        assert cause in errors
    assert sorted(each.name for each in tmp_path.iterdir()) == ["a.cf32", "old.wav"]
    assert (tmp_path / "old.wav").read_bytes() == b"precious"
    assert jed.open_recording(path).length
