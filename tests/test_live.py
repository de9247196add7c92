"""`gr_jed live`, through GNU Radio's real SoapySDR source and a driver that replays a file."""

import json
import os
import re
import select
import signal
from contextlib import suppress
from datetime import UTC, datetime
from itertools import takewhile

import pytest
from support import burst, finished, scene, wait_until

BURSTS = [
    (200_000, 24_000, "QPSK", 0.2, 20),
    (600_000, 48_000, "FSK", -0.25, 40),
    (900_000, 36_000, "8PSK", 0.1, 30),
]


def test_one_event_a_burst_through_overflows_and_a_retune_until_the_device_stalls(live):
    process = live(0.05 * scene(1_200_000, *BURSTS), "--json", retune=2, stall=4)
    events, errors = finished(process)
    *signals, heartbeat = events
    assert [(e["event"], e["label"]) for e in signals] == 4 * [
        (kind, each[2]) for each in BURSTS for kind in ("start", "end")
    ]
    # It tuned 300 kHz low, to keep the DC spike off the frequency that was asked for.
    wanted = [433.62e6 + 1e6 * (lap >= 2) + 2.4e6 * each[3] for lap in range(4) for each in BURSTS]
    assert [e["frequency"] for e in signals[::2]] == pytest.approx(wanted, abs=8000)
    assert (
        abs((datetime.now(UTC) - datetime.fromisoformat(signals[0]["time"])).total_seconds()) < 60
    )
    assert (heartbeat["overflows"], heartbeat["retunes"], heartbeat["samples"]) == (2, 1, 4_800_000)
    assert heartbeat["classified"] == 1 and "not read in time" not in errors
    assert process.returncode == 1 and "has stalled" in errors and "clipping" not in errors


def test_a_steady_signal_is_one_event_even_when_the_model_cannot_keep_up(live):
    iq = 0.1 * burst(
        1_000_000, modulations="BPSK", samples_per_symbol=2, snr_db=20, carrier_offset=0.05
    )
    process = live(iq, "--json", "--rate", "8M", "--no-hold", "--duration", "4")
    events, errors = finished(process)
    assert [(e["event"], e.get("label")) for e in events] == [
        ("start", "BPSK"),
        ("end", "BPSK"),
        ("heartbeat", None),
    ]
    assert 0 < events[-1]["classified"] < 0.9 and events[-1]["samples"] > 20e6
    assert process.returncode == 0, errors


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_events_are_flushed_and_a_signal_ends_it_cleanly(live, how):
    settings = (
        "--gain",
        "VGA=7.5,21",
        "--ppm",
        50.5,
        "--antenna",
        "HF",
        "--setting",
        "biastee=true",
        "--bandwidth",
        "50k",
    )
    iq = burst(
        800_000,
        modulations="QPSK",
        samples_per_symbol=56,
        snr_db=30,
        carrier_offset=0.125,
        clipping=1,
    )
    process = live(iq, *settings)
    assert process.stdout.readline().split()[1:3] == ["start", "QPSK"]
    errors = "".join(takewhile(lambda line: "are clipping" not in line, process.stderr))
    process.send_signal(how)
    output = process.communicate(timeout=30)[0]
    assert process.returncode == 0 and [line.split()[1] for line in output.splitlines()] == [
        "end",
        "heartbeat",
    ]
    assert "433.92 MHz" in output
    for said in ("gain 21.000000\nreplay: gain VGA 7.5", "antenna HF", "biastee true"):
        assert said in errors
    dial, ppm = (
        float(re.search(f"replay: {name} (.*)", errors)[1]) for name in ("frequency", "ppm")
    )
    assert dial * (1 + (50.5 - ppm) / 1e6) == pytest.approx(433.62e6, abs=20)


@pytest.mark.parametrize(("frequency", "middle"), [(433.92e6, 433.3e6), (24.25e6, 24.5e6)])
def test_the_rate_and_frequency_that_the_driver_took_are_used(live, frequency, middle):
    rate = 2.1e6  # for 2.4M, in steps of 700 kHz
    settings = {"samples_per_symbol": 50, "carrier_offset": (frequency - middle) / rate}
    iq = 0.1 * burst(400_000, modulations="QPSK", snr_db=30, **settings)
    process = live(iq, "--json", "--freq", frequency, "--bandwidth", "60k", step=700_000)
    first = json.loads(process.stdout.readline())
    process.terminate()
    errors = process.communicate(timeout=30)[1]
    assert (first["label"], first["frequency"]) == ("QPSK", pytest.approx(frequency, abs=2000))
    assert first["symbol_rate"] == pytest.approx(rate / 50, rel=0.01)
    assert "runs at 2100000 samples a second" in errors


def test_sigterm_ends_it_when_nothing_reads_its_output(live):
    with live(0.1 * burst(100_000), "--json", "--decisions", "--heartbeat", "0.01") as process:
        try:
            wait_until(lambda: select.select([process.stdout], [], [], 0)[0])
            # Fill the pipe from its other end, so that the next event must wait.
            pipe = os.open(f"/proc/self/fd/{process.stdout.fileno()}", os.O_WRONLY | os.O_NONBLOCK)
            with suppress(BlockingIOError):
                while os.write(pipe, b"\n"):
                    pass
            os.close(pipe)
            process.terminate()
            assert process.wait(30) == 0
        finally:
            process.kill()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--agc", "no automatic gain"),
        ("--gain 99", "gain must be from 0 to 50"),
        ("--gain IF=3", "no gain stage 'IF'; choose from LNA, VGA"),
        ("--gain LNA=26", "LNA gain must be from 0 to 25"),
        ("--gain LNA", "DB or STAGE=DB"),
        ("--freq 2.4G", "2400 MHz is outside its range, 24 to 1764 MHz"),
        ("--antenna VHF", "choose from RX, HF"),
        ("--setting biastee", "KEY=VALUE"),
        ("--setting colour=red", "colour"),
        ("--device rtlsdr", "such as driver=rtlsdr"),
        ("--center 2M", "center must be"),
        ("--freq 430M:440M", "needs --scan"),
        ("--freq 430M --freq 440M", "needs --scan"),
        ("--scan --freq 1.7G:1.8G", "outside its range"),
        ("--scan --dwell 1", "for a sweep"),
        ("--only OOK", "needs --save"),
        ("--duration 0", "duration must be"),
    ],
)
def test_bad_settings_name_their_cause(live, arguments, cause):
    process = live(burst(9), *arguments.split())
    events, errors = finished(process)
    assert process.returncode == 1 and not events and "Traceback" not in errors
    assert cause in errors.splitlines()[-1]


def test_scanning_reports_a_steady_signal_promptly_and_once_across_overflows(live):
    steady = (0, 3_000_000, "BPSK", -0.4, 50)
    process = live(0.05 * scene(3_000_000, steady, *BURSTS), "--scan", "--json", stall=2)
    first = json.loads(process.stdout.readline())
    assert (first["event"], first["label"]) == ("start", "BPSK") and first["count"] < 1 << 20
    assert first["frequency"] == pytest.approx(433.92e6 - 0.96e6, abs=5000)
    events = [json.loads(line) for line in process.stdout]
    process.communicate()
    ended = [each for each in events if each["event"] == "end"]
    assert [each["label"] for each in ended] == 2 * [each[2] for each in BURSTS] + ["BPSK"]
    assert (ended[-1]["start"], ended[-1]["count"]) == (0, 6_000_000)
    assert sum(each["event"] == "start" for each in events) == 6
