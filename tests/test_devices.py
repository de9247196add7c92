"""Teaching one device's name, from folders of plain recordings."""

import json

import numpy as np
import pytest
from devices import SAMPLE_RATE, Device, save
from gnuradio import jed
from gnuradio.jed import metadata
from gnuradio.jed.cli import main
from gnuradio.jed.datasets import open_dataset
from gnuradio.jed.training import train_on

REMOTE, SENSOR = Device("PWM", 4), Device("FSK", 9)


def record(device, folder, count):
    folder.mkdir(parents=True)
    for number in range(count):
        save(device.recording(number), folder / f"g{number}_433.92M_250k.cu8")


def rows(iq, model, rate=SAMPLE_RATE):
    """From both `classify` and `scan`."""
    pooled = jed.pool_bursts(jed.classify(iq, rate, model=model), model, sample_rate=rate)
    return max(pooled, key=lambda each: each.count), jed.scan(iq, rate, model=model)[0]


def test_bursts_are_found_in_a_subfolder_for_each_label(tmp_path):
    record(REMOTE, tmp_path / "Gate opener" / "near", 2)
    (tmp_path / "modem").mkdir()
    bursts = [
        jed.Emission("QPSK", 20_000, 30_000, 0.2, 0.1, 25),
        jed.Emission("QPSK", 200_000, 30_000, 0.2, 0.1, 22),
        jed.Emission("FSK", 90_000, 50_000, -0.3, 0.02, 15),
    ]
    np.save(tmp_path / "modem" / "a.npy", jed.compose(bursts, 260_000).iq)
    jed.compose([], 50_000).iq.tofile(tmp_path / "modem" / "empty.cf32")
    (tmp_path / "modem" / "notes.txt").write_text("by the window")
    save(SENSOR.recording(0), tmp_path / "unsorted.cu8")
    with pytest.warns(UserWarning, match="empty.cf32, in which no signal"):
        data = open_dataset(tmp_path)
    assert [data.names[each] for each in data.labels] == ["Gate opener"] * 2 + ["modem"] * 2
    assert data.read(0).sample_rate == SAMPLE_RATE
    assert (data.length(2), data.read(3).center) == pytest.approx((30_000, 0.2), 0.03)
    assert open_dataset(tmp_path / "Gate opener" / "near").names == ["near"]


@pytest.mark.parametrize(
    ("taught_at", "rate", "sample_rate", "expected"),
    [
        (250e3, 0.008, 250e3, True),
        (250e3, 0.002, 1e6, True),
        (250e3, 0.008, 1e6, False),
        (250e3, 0.008, 1, True),
        (250e3, 0.0088, 250e3, False),
        (250e3, None, 250e3, False),
        (1, 0.008, 1e6, True),
    ],
)
def test_a_device_keeps_to_its_symbol_rate(taught_at, rate, sample_rate, expected):
    device = metadata.Device("OOK", (0.008 * taught_at,), taught_at)
    assert device.may_send_at(rate, sample_rate) == expected


@pytest.mark.parametrize("number", [3, 7, 15, 18])
def test_runs_of_short_pulses_do_not_halve_the_symbol_rate(number):
    (found,) = jed.scan(Device("PWM", 20_270_000).recording(number), SAMPLE_RATE)
    assert found.symbol_rate == pytest.approx(1705, 0.03)


@pytest.mark.parametrize("number", [41, 47, 54, 70])
def test_a_third_of_the_clocks_second_harmonic_is_not_taken_for_the_clock(number):
    (found,) = jed.scan(Device("PWM", 20_280_000).recording(number), SAMPLE_RATE)
    assert found.symbol_rate == pytest.approx(9083, 0.03)


def test_devices_are_added_in_turn_and_other_signals_keep_their_names(
    tmp_path, few_examples, capsys
):
    model = jed.load_model()
    for name, device in (("remote", REMOTE), ("sensor", SENSOR)):
        record(device, tmp_path / "all" / name, 6)
        output = tmp_path / f"{name}.onnx"
        model = train_on(tmp_path / "all" / name, output, parent=model.path, steps=200)
    kinds = {label: each.modulation for label, each in model.metadata.devices.items()}
    assert kinds == {"remote": "OOK", "sensor": "FSK"}

    for name, device in (("remote", REMOTE), ("sensor", SENSOR)):
        iq = device.recording(50)
        for taught, plain in zip(rows(iq, model), rows(iq, "general"), strict=True):
            assert (taught.label, taught.family) == (name, plain.family)
            assert taught.symbol_rate == pytest.approx(plain.symbol_rate, 0.01)
        # The very same waveform, sent half as fast again, is another device.
        assert {each.label for each in rows(iq, model, 1.5 * SAMPLE_RATE)} == {kinds[name]}
    (found,) = jed.inspect(REMOTE.recording(50), SAMPLE_RATE, model=model)
    assert (found.signal.label, found.parameters["coding"]) == ("remote", "PWM")

    capsys.readouterr()
    options = ["--data", str(tmp_path / "all"), "--output", str(tmp_path / "report"), "--json"]
    assert main(["evaluate", str(model.path), *options]) == 0
    results = json.loads(capsys.readouterr().out)
    assert results["examples"] == 2, "the first model's training is left out too"
    alarms = {(e["label"], e["among"]): e["rate"] for e in results["models"][0]["false_alarms"]}
    assert alarms["remote", "generated OOK"] < 0.15 and alarms["sensor", "generated FSK"] < 0.15
    assert b"False alarms of remote" in (tmp_path / "report.html").read_bytes()
