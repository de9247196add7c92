"""What makes scanning quick must not change what it finds."""

import json
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
from gnuradio import jed
from gnuradio.jed import pieces
from gnuradio.jed.detection.detector import Detector
from gnuradio.jed.detection.steady import Steady
from support import gr_jed, wait_until

RATE, SECOND = 40_000, 40_000
STEADY = [("QPSK", -0.3, 0.1), ("FSK", 0.0, 0.03), ("OFDM", 0.3, 0.15)]


def band(seconds, *more):
    steady = [jed.Emission(name, 0, seconds * SECOND, *place, 18) for name, *place in STEADY]
    return jed.compose([*steady, *more], seconds * SECOND, seed=3).iq


@pytest.fixture
def detections(monkeypatch):
    calls, detect = [], Detector.detect
    monkeypatch.setattr(Detector, "detect", lambda *given: calls.append(1) or detect(*given))
    return calls


def test_the_detector_rests_while_a_band_is_steady(detections):
    assert [each.label for each in jed.scan(band(18), RATE)] == ["QPSK", "FSK", "OFDM"]
    assert len(detections) <= 5  # of 15 windows


@pytest.mark.parametrize(
    "event",
    [
        jed.Emission("BPSK", 12 * SECOND, 20_000, 0.12, 0.03, 0),
        jed.Emission("BPSK", 12 * SECOND, 20_000, 0.31, 0.01, 30),
        jed.Emission("BPSK", 12 * SECOND, 6 * SECOND, 0.12, 0.03, 10),
        jed.Emission("BPSK", 0, 12 * SECOND + 7000, 0.12, 0.03, 10),
    ],
    ids=["a faint burst", "a burst on a signal", "a start", "an end"],
)
def test_a_change_in_a_steady_band_is_found_as_if_nothing_were_held(event, monkeypatch):
    def found():
        rows = jed.scan(iq, RATE)
        assert len(rows) == 4
        return min(rows, key=lambda each: abs(each.center / RATE - event.center))

    iq = band(18, event)
    held = found()
    monkeypatch.setattr(Steady, "of", lambda *_: None)
    assert abs(held.start - event.start) < 5000
    assert abs(held.count - found().count) < 1000


def test_a_sweep_that_is_slower_than_any_row_is_one_signal():
    settings = {"spreading_factor": 12}
    slow = jed.Emission("LoRa", 100_000, 1_700_000, 0.2, 0.06, 15, settings)
    (found,) = jed.scan(jed.compose([slow], 1 << 21, seed=2).iq)
    assert found.family == "chirp"
    assert (found.center, found.bandwidth) == pytest.approx((0.2, 0.06), abs=0.008)


@pytest.fixture(scope="module")
def long_file(tmp_path_factory):
    """It has three pieces, with bursts across their seams and a signal through them all."""
    path, random = tmp_path_factory.mktemp("long") / "long.cf32", np.random.default_rng(1)
    length, seams = 10_000_000, [4_608_000, 9_216_000]
    starts = [*(each - 9000 for each in seams), *random.integers(length - 30_000, size=10).tolist()]
    emissions = [jed.Emission("8PSK", 0, length, -0.3, 0.02, 15)] + [
        jed.Emission("QPSK", start, 20_000, 0.05 * n - 0.15, 0.04, 20)
        for n, start in enumerate(starts)
    ]
    jed.compose(emissions, length, seed=4).iq.tofile(path)
    recording = jed.open_recording(path, sample_rate=240e3)
    assert [each.first_sample for each in pieces.pieces_of(recording, 0, length)] == [0, *seams]
    return path


@pytest.fixture(scope="module")
def alone(long_file):
    output = gr_jed("scan", long_file, "--rate", "240k", "--json").stdout
    assert len(output.splitlines()) == 13
    return output


def test_jobs_split_one_recording_and_give_the_same_rows(long_file, alone):
    assert gr_jed("scan", long_file, "--rate", "240k", "--json", "--jobs", 2).stdout == alone


def test_memos_spare_the_work_and_a_lost_one_changes_nothing(long_file, alone, detections):
    recording = jed.open_recording(long_file, sample_rate=240e3)
    parts = pieces.pieces_of(recording, 0, recording.length)
    memos = [pieces.memo_of(each, recording, jed.Scanner(240e3)) for each in parts[:2]]
    detections.clear()
    helped = pieces.HelpedScanner(jed.Scanner(240e3), parts, [*memos, {}])
    rows = [row for _, chunk in recording.chunks() for row in helped.push(chunk)] + helped.finish()
    assert 1 <= len(detections) <= 3  # the last piece's windows
    expected = [json.loads(line) for line in alone.splitlines()]
    assert [
        vars(each) | {"sample_rate": 240e3} for each in sorted(rows, key=lambda each: each.start)
    ] == expected


def test_a_cluster_gives_the_same_rows_though_a_worker_is_killed(long_file, alone):
    from distributed import LocalCluster

    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=0, processes=True, **local) as cluster:
        address = cluster.scheduler_address
        command = [Path(sys.executable).with_name("dask"), "worker", address, "--host", "127.0.0.1"]
        command += ["--nthreads", "1", "--no-nanny", "--no-dashboard"]
        workers = [subprocess.Popen(command, stderr=subprocess.DEVNULL) for _ in range(2)]
        known = cluster.scheduler.workers

        def kill_one_at_work():
            wait_until(lambda: len(known) == 2 and all(w.processing for w in known.values()))
            workers[0].kill()

        try:
            wait_until(lambda: len(known) == 2)
            killer = threading.Thread(target=kill_one_at_work)
            killer.start()
            result = gr_jed("scan", long_file, "--rate", "240k", "--json", "--cluster", address)
            killer.join()
            assert workers[0].poll() is not None
            missing = gr_jed("scan", long_file.with_stem("none"), "--cluster", address)
        finally:
            for each in workers:
                each.kill()
    assert (result.stdout, result.stderr) == (alone, "")
    assert missing.returncode == 1
    assert "none.cf32" in missing.stderr


def test_an_address_that_is_no_schedulers_is_refused(long_file):
    result = gr_jed("scan", long_file, "--cluster", "nonsense://127.0.0.1:1")
    assert result.returncode == 1
    assert result.stderr.startswith("gr_jed: cannot reach a Dask scheduler")
