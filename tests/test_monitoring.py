"""Sweeps, logs and emitters."""

import json
import signal
from collections import Counter

import numpy as np
import pytest
import replay
from gnuradio import jed
from gnuradio.jed.cli import main
from gnuradio.jed.live.sweep import DC_GUARD, EDGE, steps_of
from support import finished


@pytest.fixture
def emitters(capsys):
    def run(*arguments):
        assert main(["emitters", "--json", *map(str, arguments)]) == 0
        return [json.loads(line) for line in capsys.readouterr().out.splitlines()]

    return run


@pytest.mark.parametrize("seed", range(20))
def test_every_frequency_of_a_sweep_is_seen_clear_of_dc_and_the_edges(seed):
    random = np.random.default_rng(seed)
    rate, low = 10 ** random.uniform(5, 7), random.uniform(1e8, 1e9)
    high = low + rate * 10 ** random.uniform(-2, 1.5)
    offsets = np.abs(np.linspace(low, high, 999)[:, None] - steps_of([(low, high)], rate)) / rate
    assert ((offsets > 2 * DC_GUARD) & (offsets < EDGE - 0.02)).any(1).all()


def test_a_sweep_finds_each_steady_signal_once(live, tmp_path):
    middle = steps_of([(430e6, 434e6)], 1e6)[3]
    signals = [
        (430.3e6, "QPSK", 20),
        (middle, "BPSK", 50),
        (432.9e6, "FSK", 60),
        (436e6, "QPSK", 9),
    ]
    noise = 0.01 * jed.compose([], 1 << 21, jed.Receiver(dc_offset=3)).iq
    options = "--scan", "--json", "--rate", "1M", "--duration", 7, "--save", tmp_path / "saved"
    spans = "--freq", "430M:432M", "--freq", "431.5M:434M"
    events, errors = finished(
        live(noise, *options, *spans, band=replay.steady_band(tmp_path, signals))
    )
    starts, ends = ([e for e in events if e["event"] == kind] for kind in ("start", "end"))
    assert events[-1]["sweeps"] >= 2, errors
    assert [each["id"] for each in starts] == [each["id"] for each in ends]
    assert [each["label"] for each in ends] == ["QPSK", "BPSK", "FSK"]
    assert [e["frequency"] for e in ends] == pytest.approx([s[0] for s in signals[:3]], abs=3000)
    assert len(list((tmp_path / "saved").glob("*.sigmf-meta"))) == 3


def test_three_periodic_emitters_from_a_radio_to_a_table(live, tmp_path, emitters):
    rate, rrc = 1_000_000, {"pulse": "rrc", "rolloff": 0.35}
    kinds = [
        ("QPSK", 0.2, 30_000, 500_000, 30_000, rrc),
        (
            "OOK",
            0.2,
            40_000,
            1_000_000,
            250_000,
            {"keying": "manchester", "pulse": "gaussian", "rolloff": 0.5},
        ),
    ]
    kinds += [
        ("FSK", -0.25, 25_000, 750_000, 120_000, {"index": 2, "pulse": "gaussian", "rolloff": 0.5})
    ]
    sent = [
        jed.Emission(label, start, count, center, 0.03, 22, settings)
        for label, center, count, period, first, settings in kinds
        for start in range(first, 4_000_000, period)
    ]
    log, options = tmp_path / "night.log", ("--scan", "--rate", rate, "--save", tmp_path / "saved")
    process = live(
        0.01 * jed.compose(sent, 4_400_000).iq, *options, "--log", log, "--duration", 6, stall=1
    )
    assert process.communicate(timeout=60)[0].count(" end ") == len(sent)
    events = [json.loads(line) for line in log.read_text().splitlines()]
    assert set(Counter(e["id"] for e in events if e["event"] in ("start", "end")).values()) == {2}
    found = {each["label"]: each for each in emitters(log, "--html", tmp_path / "a.html")}
    assert {label: each["bursts"] for label, each in found.items()} == {
        "QPSK": 8,
        "OOK": 4,
        "FSK": 6,
    }
    for label, center, count, period, *_ in kinds:
        assert found[label]["period"] == pytest.approx(period / rate, rel=0.01)
        assert found[label]["duty_cycle"] == pytest.approx(count / period, rel=0.1)
        assert found[label]["frequency"] == pytest.approx(433.92e6 + rate * center, abs=3000)
    assert len(list((tmp_path / "saved").glob("*.sigmf-meta"))) == len(sent)
    assert "data:image/png" in (tmp_path / "a.html").read_text()


def test_a_log_is_appended_to_and_whole_after_a_kill(live, tmp_path):
    log = tmp_path / "a.log"
    log.write_text('{"event": "heartbeat"}\n{"event": "sta')
    process = live(np.ones(99_000, np.complex64), "--log", log, "--heartbeat", 0.01)
    for _ in range(5):
        process.stdout.readline()
    process.send_signal(signal.SIGKILL)
    process.communicate()
    first, cut, *rest = log.read_text().splitlines(keepends=True)
    assert (first, cut) == ('{"event": "heartbeat"}\n', '{"event": "sta\n')
    assert len([json.loads(each) for each in rest if each.endswith("\n")]) == len(rest) >= 5


def test_a_recording_is_not_taken_for_a_log(live, tmp_path):
    process = live(np.ones(999, np.complex64), "--log", tmp_path / "air.cf32")
    assert "is not a log" in process.communicate(timeout=60)[1]
    assert (tmp_path / "air.cf32").stat().st_size == 8 * 999


def line(start, label="OOK", count=5000, center=1e5, symbol_rate=2000, **more):
    fields = {"start": int(start), "count": int(count), "label": label, "center": center}
    return json.dumps(
        fields | {"bandwidth": 2e4, "symbol_rate": symbol_rate, "sample_rate": 1e6} | more
    )


@pytest.mark.parametrize("seed", range(10))
def test_emitters_survive_jitter_misses_and_the_classifiers_errors(seed, tmp_path, emitters):
    random, lines, sent = np.random.default_rng(seed), [], []
    kinds = [
        ("OOK", 5000, 2000, 1e5),
        ("OOK", 9000, 2000, 1e5),
        ("OOK", 5000, 3000, 1e5),
        ("FSK", 5000, 2000, 1.4e5),
    ]
    for label, count, rate, center in kinds:
        period, heard = random.uniform(5, 60), np.nonzero(random.random(80) > 0.2)[0]
        sent.append((len(heard), pytest.approx(period, rel=0.01)))
        for number in heard:
            error, near = random.integers(12), random.normal(1, 0.008, 3)
            is_spoilt = count == 9000 or label == "FSK"  # the others would then be alike
            name = "unknown" if is_spoilt and error == 0 else label
            own_rate = {1: None, 2: 2 * rate}.get(error * is_spoilt, rate * near[0])
            lines.append(
                line(
                    1e6 * (period * number + near[0]),
                    name,
                    count * near[1],
                    center * near[2],
                    own_rate,
                )
            )
    (tmp_path / "a.json").write_text("\n".join(lines))
    found = [(each["bursts"], each["period"]) for each in emitters(tmp_path / "a.json")]
    assert len(found) == 4
    assert all(each in found for each in sent)


def test_a_log_as_it_is_really_saved(tmp_path, emitters, capsys):
    lines = [line(1e6 * second) for second in range(5)]
    unended = line(5e6, event="start", id="a")
    path = tmp_path / "a.log"
    path.write_text("\ufeff" + "\r\n\r\n".join([*lines, unended, lines[0][:30]]))
    with pytest.warns(match="last line, which is cut short"):
        ((found),) = emitters(path, path)
    assert (found["bursts"], found["period"], found["first"], found["last"]) == (6, 1, 0, 5)
    path.write_text("\n".join(lines), "utf-16")
    assert main(["emitters", str(path)]) == 1
    assert "not JSON Lines in UTF-8" in capsys.readouterr().err


def test_classify_gives_its_rows_as_json_for_emitters(tmp_path, emitters, capsys):
    sent = [
        jed.Emission(
            "QPSK", 20_000 + 100_000 * n, 20_000, 0.1, 0.1, 20, {"pulse": "rrc", "rolloff": 0.35}
        )
        for n in range(4)
    ]
    jed.compose(sent, 420_000).iq.tofile(tmp_path / "a_100k.cf32")
    main(["classify", str(tmp_path / "a_100k.cf32"), "--json", "--bursts"])
    (tmp_path / "a.json").write_text(capsys.readouterr().out)
    (found,) = emitters(tmp_path / "a.json")
    assert (found["label"], found["bursts"], found["period"]) == (
        "QPSK",
        4,
        pytest.approx(1, rel=0.01),
    )


@pytest.mark.parametrize("seed", [3, 4, 12])
def test_a_strong_signal_is_seen_in_a_first_look_that_is_too_short_to_name_it(seed):
    settings = {"samples_per_symbol": 2400, "snr_db": 20, "carrier_offset": 0.2, "placement": 0}
    scenario = jed.Scenario("general", modulations="QPSK", **settings)
    (found,) = jed.scan(jed.generate(scenario, 1, 1 << 16, seed=seed).iq[0])
    assert found.center == pytest.approx(0.2, abs=1e-3)
