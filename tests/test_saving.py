"""Each signal saved as a SigMF recording of its own."""

import errno
import json
import threading
import time
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
import sigmf
from gnuradio import blocks, gr, jed
from gnuradio.jed import files, saving
from gnuradio.jed.cli import main
from gnuradio.jed.excerpts import Excerpt

RRC = {"pulse": "rrc"}
SENT = [
    jed.Emission("QPSK", 50_000, 60_000, -0.3, 0.04, 20, RRC),
    jed.Emission("OOK", 200_000, 80_000, 0.1, 0.01, 25, {"keying": "manchester"}),
    jed.Emission("FSK", 400_000, 70_000, 0.3, 0.02, 20, {"index": 2}),
]
NAME = "gqrx_20260102_030405_433920000_1000000_fc.raw"


@pytest.fixture(scope="module")
def capture(tmp_path_factory):
    path = tmp_path_factory.mktemp("capture") / NAME
    (jed.compose(SENT, 600_000, jed.Receiver(dc_offset=2)).iq / 100).tofile(path)
    return path


def labels_in(folder):
    return [
        jed.open_recording(each).annotations()[0].label for each in sorted(folder.glob("*meta"))
    ]


@pytest.mark.parametrize("command", ["scan", "classify"])
def test_a_saved_signal_has_its_label_frequency_and_time(capture, tmp_path, command, capsys):
    assert main([command, str(capture), "--save", str(tmp_path)]) == 0
    assert labels_in(tmp_path) == [each.label for each in SENT]
    for meta, sent in zip(sorted(tmp_path.glob("*meta")), SENT, strict=True):
        sigmf.sigmffile.fromfile(meta).validate()
        capsys.readouterr()
        main(["scan", str(meta), "--json"])
        (again,) = map(json.loads, capsys.readouterr().out.splitlines())
        began = datetime(2026, 1, 2, 3, 4, 5, tzinfo=UTC) + timedelta(microseconds=sent.start)
        assert again["label"] == sent.label
        assert again["frequency"] == pytest.approx(433.92e6 + 1e6 * sent.center, abs=1500)
        copy = jed.open_recording(meta)
        (own,) = copy.annotations()
        assert abs(copy.anchors[0].time_at(own.start) - began) < timedelta(milliseconds=1)
        assert 0 < own.start < own.start + own.count < copy.length


def test_only_takes_labels_and_families_and_nothing_is_replaced(capture, tmp_path, capsys):
    command = ["scan", str(capture), "--save", str(tmp_path), "--only"]
    main([*command, "psk, ook"])
    before = {each: each.stat().st_mtime_ns for each in tmp_path.iterdir()}
    main([*command, "PSK"])
    assert sorted(labels_in(tmp_path)) == ["OOK", "QPSK", "QPSK"]
    assert all(each.stat().st_mtime_ns == was for each, was in before.items())
    assert main([*command, "QBSK"]) == 1
    assert "no label or family 'qbsk'" in capsys.readouterr().err


def test_the_limits_stop_the_saving_and_not_the_scan(capture, tmp_path, capsys):
    limits = ["--file-limit", "50k", "--folder-limit", "120k"]
    with pytest.warns() as caught:
        assert main(["scan", str(capture), "--save", str(tmp_path), "--json", *limits]) == 0
    assert len(capsys.readouterr().out.splitlines()) == 3
    assert labels_in(tmp_path) == ["QPSK", "OOK"]
    assert [each.stat().st_size for each in tmp_path.glob("*data")] == [50_000] * 2
    assert ["limit" in str(each.message) for each in caught] == [True, True]


def test_a_full_disk_stops_the_saving_and_leaves_no_part_of_a_file(capture, tmp_path, monkeypatch):
    write, calls = files._PartialFile.write, []

    def filling(file, data):
        calls.append(1)
        if len(calls) > 2:
            raise OSError(errno.ENOSPC, "No space left on device")
        return write(file, data)

    monkeypatch.setattr(files._PartialFile, "write", filling)
    with pytest.warns(match="No space left.*no more signals"):
        assert main(["scan", str(capture), "--save", str(tmp_path)]) == 0
    assert labels_in(tmp_path) == ["QPSK"]
    assert len(list(tmp_path.iterdir())) == 2


def test_a_radio_does_not_wait_for_a_slow_disk(tmp_path, monkeypatch):
    go_on, append = threading.Event(), saving._File.append
    monkeypatch.setattr(saving._File, "append", lambda *given: go_on.wait(60) and append(*given))
    monkeypatch.setattr(saving, "BACKLOG_BYTES", 20_000)
    saver, samples = saving.Saver(tmp_path), np.ones(1000, np.complex64)
    with pytest.warns(match="cannot keep up"):
        for start in range(0, 20_000, 1000):
            saver.save(Excerpt(jed.Signal(start, 1000, "a/b", 1), samples, start, 1, 0, 1, start))
            time.sleep(0.001)
    go_on.set()
    saver.flush()
    assert 3 <= len(labels_in(tmp_path)) <= 4


def test_the_scanner_block_saves(capture, tmp_path):
    flowgraph, scanner = gr.top_block(), jed.scanner(1e6, save=tmp_path, only=["FSK", "ASK"])
    flowgraph.connect(blocks.file_source(gr.sizeof_gr_complex, str(capture)), scanner)
    jed.run(flowgraph, scanner)
    assert labels_in(tmp_path) == ["OOK", "FSK"]
