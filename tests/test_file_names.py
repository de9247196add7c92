from datetime import UTC, datetime

import numpy as np
import pytest
from gnuradio import jed
from gnuradio.jed.recordings.names import read_name
from support import burst

TIME = datetime(2026, 1, 2, 3, 4, 5, tzinfo=UTC)


@pytest.mark.parametrize(
    ("name", "time", "frequency", "rate"),
    [
        ("RTL-SDR-20260102_030405-433_92MHz-2_4MSps.complex16s", None, 433.92e6, 2.4e6),
        ("RTL-SDR-20260102_030405-433_92MHz-2_048MSps-2_048MHz.complex", None, 433.92e6, 2.048e6),
        ("HackRF-20260102_030405-2_402GHz-20MSps-20MHz.complex16s", None, 2.402e9, 20e6),
        ("LimeSDR-20260102_030405-27_145MHz-250KSps-1_5MHz.complex", None, 27.145e6, 250e3),
        ("USRP-433,92MHz-2,4MSps-1MHz.complex", None, 433.92e6, 2.4e6),
        ("gate_868_3MHz_1_6MSps.complex", None, 868.3e6, 1.6e6),
        ("gate-433_92MHz.complex", None, 433.92e6, None),
        ("take_2_433MHz_2MSps.cu8", None, 433e6, 2e6),
        ("take_100_915M_1_250k.cu8", None, 915e6, 250e3),
        ("g001_250k_433.92M", None, 433.92e6, 250e3),
        ("g001_433.92M_250k.32fc", None, 433.92e6, 250e3),
        ("sigdigger_20260102_030405Z_250000_433920000_float32_iq.raw", TIME, 433.92e6, 250e3),
        ("sigdigger_250000_433920000_float32_iq.raw", None, 433.92e6, 250e3),
        ("baseband_433920000Hz_03-04-05_02-01-2026.wav", None, 433.92e6, None),
        ("HDSDR_20260102_030405Z_7100kHz_RF.wav", TIME, 7.1e6, None),
        ("SDRuno_20260102_030405Z_7100kHz.wav", TIME, 7.1e6, None),
        ("02-Jan-2026 030405.012 162.550MHz 000.wav", None, 162.55e6, None),
        ("rec_2026-01-02T03_04_05_000.wav", TIME, None, None),
    ],
)
def test_names_that_recorders_write(name, time, frequency, rate):
    said = read_name(name)
    assert (said.time, said.frequency, said.sample_rate) == (time, frequency, rate)


def test_sigdiggers_name_gives_the_format(tmp_path):
    path = tmp_path / "sigdigger_20260102_030405Z_250000_433920000_float32_iq.raw"
    burst(100).tofile(path)
    assert np.array_equal(jed.open_recording(path).read(0, 100), burst(100))


@pytest.mark.parametrize(("capture", "sidecar"), [("B.C16", "B.TXT"), ("b.c8", "B.Txt")])
def test_portapack_sidecar(tmp_path, capture, sidecar):
    (tmp_path / capture).write_bytes(bytes(400))
    text = "center_frequency = 433920000\r\nlatitude=1.5\r\nSample_Rate=250000\r\n"
    (tmp_path / sidecar).write_text(text, "utf-8-sig")
    (anchor,) = jed.open_recording(tmp_path / capture).anchors
    assert (anchor.frequency, anchor.sample_rate) == (433.92e6, 250e3)
    assert jed.open_recording(tmp_path / capture, sample_rate=5).sample_rate == 5
    (tmp_path / sidecar).write_text("center_frequency=433920000\nsample_rate=fast\n")
    with pytest.warns(UserWarning, match="gives no sample_rate: 'fast' is not a number"):
        assert jed.open_recording(tmp_path / capture).sample_rate is None
