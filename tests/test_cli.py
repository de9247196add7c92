import json
import re
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from gnuradio import jed
from gnuradio.jed.cli import main
from gnuradio.jed.cli.options import SIGNAL_SETTINGS
from matplotlib.image import imread
from support import assert_same_decisions, burst, bursts, gr_jed


def test_demo_prints_truth_beside_decision():
    result = gr_jed("demo", "--bursts", 6, "--modulations", "BPSK,QPSK", "--snr-db", "12:20")
    band, singles = result.stdout.split("\n\n")
    assert "LoRa" in band and Path(re.search(r"drawn in (.*):", band)[1]).stat().st_size > 10**5
    _, heading, *rows, summary = singles.splitlines()
    assert heading.startswith("truth") and len(rows) == 6
    assert all(row.split()[0] == row.split()[4] for row in rows)
    assert summary.startswith("6 of 6 right")


def test_json_is_the_librarys_decisions_and_nothing_else(tmp_path):
    iq = bursts(80, 4096)
    iq.tofile(tmp_path / "a.bin")
    result = gr_jed("classify", tmp_path / "a.bin", "--format", "cf32", "--json")
    assert (result.returncode, result.stderr) == (0, "")
    assert_same_decisions(
        [json.loads(line) for line in result.stdout.splitlines()], jed.classify(iq)
    )


@pytest.mark.parametrize("suffix", ["cf32", "cs16", "cs8", "cu8", "sigmf-data"])
def test_what_is_generated_is_classified(tmp_path, suffix, capsys):
    path = str(tmp_path / f"a.{suffix}")
    made = "--modulations qpsk --snr-db 20 --samples-per-symbol 10 --carrier-offset -0.12"
    assert main(["generate", path, "--bursts", "1", "--burst-length", "9000", *made.split()]) == 0
    hints = (
        "--rate 1e4 --center -1.2e3 --symbol-rate 990 --start 1000 --count 6000 --rule fixed:4096"
    )
    assert main(["classify", path, *hints.split()]) == 0
    _, _, row = capsys.readouterr().out.splitlines()
    assert row.split()[:5] == ["0.100", "s", "0.600", "s", "QPSK"]
    assert row.endswith(("1 kBd", "999.9 Bd"))


def two_bursts(path):
    settings = {"samples_per_symbol": 9, "snr_db": 25, "onset": 30_000, "duration": 20_000}
    parts = [burst(70_000, modulations=m, carrier_offset=0.2, **settings) for m in ("8PSK", "3PSK")]
    np.concatenate(parts).tofile(path)
    return str(path)


def test_the_table_has_a_row_a_burst_with_runners_up_for_unknown(tmp_path, capsys):
    assert main(["classify", two_bursts(tmp_path / "a.cf32"), "--rate", "1e6"]) == 0
    _, first, second = capsys.readouterr().out.splitlines()
    assert re.match(r" +0\.030\d+ s +0\.02\d+ s +8PSK +\d+% +(199|200)[\d.]* kHz", first)
    assert re.search(r"unknown .* nearest: \w+ \d+%, \w+", second)
    assert main(["classify", str(tmp_path / "a.cf32"), "--decisions"]) == 0
    assert capsys.readouterr().out.count("noise") >= 3


def test_noise_alone_is_said_to_hold_no_signal(tmp_path, capsys):
    burst(50_000, modulations="noise").tofile(tmp_path / "a.cf32")
    assert main(["classify", str(tmp_path / "a.cf32")]) == 0
    assert capsys.readouterr().out == "No signal was found.\n"


@pytest.mark.parametrize("count", [1, 50, 140_000])
def test_plot_shows_each_burst_where_it_is(tmp_path, count):
    path, picture = two_bursts(tmp_path / "$a_.cf32"), tmp_path / "a.png"
    assert main(["classify", path, "--count", str(count), "--json", "--plot", str(picture)]) == 0
    red, green, blue = np.moveaxis(imread(picture)[120:, :, :3], 2, 0)
    outlined = (np.minimum(green, blue) > red + 0.25).any(0)
    assert np.count_nonzero(np.diff(outlined)) == (4 if count > 50 else 0)


def test_a_long_file_shows_progress_only_on_a_terminal(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("gnuradio.jed.cli.reading.PROGRESS_AFTER_S", 0)
    command = ["classify", two_bursts(tmp_path / "a.cf32")]
    main(command)
    assert capsys.readouterr().err == ""
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    main(command)
    assert "/140k" in capsys.readouterr().err


def test_generated_sigmf_holds_the_truth(tmp_path):
    main(["generate", str(tmp_path / "a.sigmf-meta"), "--bursts", "300", "--snr-db", "-5:5"])
    expected = jed.generate(jed.Scenario(snr_db=(-5, 5)), 300, 4096)
    assert np.array_equal(np.fromfile(tmp_path / "a.sigmf-data", np.complex64), expected.iq.ravel())
    last = json.loads((tmp_path / "a.sigmf-meta").read_text())["annotations"][-1]
    assert last["core:sample_start"] == 299 * 4096
    assert last["core:label"] == expected.truth["label"][-1]
    assert last["jed:snr_db"] == expected.truth["snr_db"][-1]


def test_every_setting_has_an_option():
    assert set(SIGNAL_SETTINGS) == {"modulations", *jed.Scenario().ranges}


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("classify missing.cf32", "does not exist"),
        ("classify .", "not a regular file"),
        ("classify junk.bin", "--format"),
        ("classify junk.wav", "as WAV"),
        ("classify empty.cu8", "no samples"),
        ("classify junk.sigmf-meta", "not valid SigMF"),
        ("classify lone.sigmf-data", "needs lone.sigmf-meta"),
        ("classify good.cf32 --model junk.onnx", "damaged"),
        ("classify good.cf32 --model missing.onnx", "no model"),
        ("classify good.cf32 --start 5000", "only 1000 samples"),
        ("classify good.cf32 --count 0", "count must be"),
        ("classify good.cf32 --rate 0", "sample_rate must be"),
        ("classify good.cf32 --rate 48000 --center 30000", "center must be"),
        ("classify good.cf32 --rate fast", "--rate"),
        ("classify good.cf32 --rule fixed:-1", "samples must be"),
        ("classify good.cf32 --labels BPSK,PSK31", "no label 'PSK31'"),
        ("classify good.cf32 --plot good.cf32", "ends in .png"),
        ("classify good.cf32 --plot good.cf32/a.png", "good.cf32"),
        ("generate good.cf32", "already exists"),
        ("generate new.mp3", "must end in"),
        ("generate new.cf32 --rolloff 2", "rolloff must be"),
        ("generate new.cf32 --seed -1", "seed must be"),
        ("generate good.cf32/new.cf32", "good.cf32"),
        ("evaluate missing.onnx", "no model"),
        ("evaluate nuisance --examples 3", "examples must be"),
        ("evaluate nuisance --modulations OOK,BPSK", "no label OOK"),
        ("study --output .", "holds other files"),
        ("demo --bursts 0", "bursts must be"),
        ("train missing.toml", "no recipe"),
        ("train junk.toml", "junk.toml"),
    ],
)
def test_bad_input_gets_one_clear_line_and_changes_nothing(tmp_path, command, cause):
    burst(1000).tofile(tmp_path / "good.cf32")
    (tmp_path / "empty.cu8").touch()
    for name in ("bin", "wav", "onnx", "toml", "sigmf-meta"):
        (tmp_path / f"junk.{name}").write_bytes(bytes(range(256)))
    (tmp_path / "lone.sigmf-data").write_bytes(bytes(8))
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    result = gr_jed(*command.split(), cwd=tmp_path)
    assert result.returncode > 0 and result.stdout == ""
    assert len(result.stderr.splitlines()) == 1 and cause in result.stderr
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize(("how", "status"), [("close", 141), ("interrupt", 130)])
def test_a_closed_pipe_and_ctrl_c_end_quietly(tmp_path, how, status):
    bursts(500, 4096).tofile(tmp_path / "a.cf32")
    command = [Path(sys.executable).with_name("gr_jed"), "classify", tmp_path / "a.cf32", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        if how == "close":
            process.stdout.close()
        else:
            process.send_signal(signal.SIGINT)
            process.stdout.read()
        assert (process.stderr.read(), process.wait(30)) == (b"", status)
