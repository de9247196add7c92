"""Compiles each example with grcc, and runs it."""

import re
import socket
import subprocess
import sys
import threading
from collections import Counter
from functools import partial
from itertools import product

import pytest
import soundfile
import yaml
from gnuradio.jed.model import SHIPPED
from support import ROOT, SHARED, burst, needs_shared, scene


@pytest.fixture
def compiled(tmp_path, grcc):
    def script(name):
        result = grcc(f"{name}.grc")
        assert result.returncode == 0, result.stdout + result.stderr
        return tmp_path / f"{name}.py"

    return script


def output_of(environment, *arguments):
    command = [sys.executable, *arguments]
    return subprocess.check_output(command, env=environment, text=True, timeout=120)


def tagged_samples(output):
    covered = Counter()
    for count, label in re.findall(r"\(count \. (\d+)\).*?\(label \. (\w+)\)", output):
        covered[label] += int(count)
    return covered


def test_generator_display_shows_truth_beside_decision(compiled, environment, tmp_path):
    compiled("generator_to_classifier")
    script = """
import time
from PyQt5 import Qt
from generator_to_classifier import generator_to_classifier
application = Qt.QApplication([])
graph = generator_to_classifier()
graph.set_snr_db(25)
graph.set_samp_rate(100_000)
graph.source.update(modulations="QPSK")
graph.start()
graph.show()
while graph.scorer.decisions < 25:
    application.processEvents()
    time.sleep(0.01)
graph.stop()
graph.wait()
application.processEvents()
graph.display.widget().redraw()
print([box.text() for box in graph.findChildren(Qt.QLabel)])
"""
    shown = output_of({**environment, "PYTHONPATH": str(tmp_path)}, "-c", script)
    assert "QPSK at 25.0 dB" in shown
    assert re.search(r"QPSK at \d+%, after \d+ samples", shown)
    assert re.search(r"'QPSK', .*'from [\d,]+ samples'", shown)


def test_file_flowgraph_tags_audio(compiled, environment, tmp_path):
    iq = burst(50_000, modulations="QPSK", samples_per_symbol=40, snr_db=20, carrier_offset=0.03125)
    soundfile.write(tmp_path / "a.wav", 0.1 * iq.real, 48_000)
    output = output_of(environment, compiled("file_to_classifier"), "--path", tmp_path / "a.wav")
    assert tagged_samples(output).keys() == {"QPSK"}


@needs_shared
def test_file_flowgraph_tags_a_real_satellite_as_bpsk(compiled, environment):
    path = SHARED / "recordings/satellite-recordings/by02.wav"
    covered = tagged_samples(output_of(environment, compiled("file_to_classifier"), "--path", path))
    # The rest of the file is noise.
    assert covered["BPSK"] > 65_000
    assert covered["BPSK"] + covered["noise"] + covered["unknown"] > 0.98 * covered.total()


def test_sdr_flowgraph_through_a_replay_driver(compiled, environment, tmp_path, replay_folder):
    settings = {"samples_per_symbol": 1024 / 72, "carrier_offset": 100 / 1024, "snr_db": 15}
    burst(100_000, modulations="QPSK", **settings).tofile(tmp_path / "air.cf32")
    environment["SOAPY_SDR_PLUGIN_PATH"] = str(replay_folder)
    environment["JED_REPLAY_FILE"] = str(tmp_path / "air.cf32")
    command = [sys.executable, compiled("sdr_to_classifier"), "--driver", "jedreplay"]
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as graph:
        watchdog = threading.Timer(60, graph.kill)
        watchdog.start()
        decisions = (line for line in graph.stdout if "label" in line)
        lines = [next(decisions, "") for _ in range(3)]
        watchdog.cancel()
        graph.kill()
    # Each overflow repeats the source's tags, which cuts the hold-off short.
    assert re.findall(r"start \. (\d+)", "".join(lines)) == ["0", "100000", "200000"]
    assert all("label . QPSK" in line for line in lines)


def test_the_band_example_lists_its_signals(compiled, environment, tmp_path):
    compiled("scan_a_band")
    script = """
import time
from PyQt5 import Qt
from scan_a_band import scan_a_band
application = Qt.QApplication([])
graph = scan_a_band()
graph.start()
graph.set_sensitivity(0.5)
graph.show()
while "16QAM" not in (text := "".join(box.text() for box in graph.findChildren(Qt.QLabel))):
    application.processEvents()
    time.sleep(0.01)
names = graph.display.widget().waterfall.names
while "16QAM" not in [each.toPlainText() for each in names if each.isVisible()]:
    application.processEvents()
    time.sleep(0.01)
graph.stop()
graph.wait()
print(text)
"""
    shown = output_of({**environment, "PYTHONPATH": str(tmp_path)}, "-c", script)
    assert re.search(r"QPSK .* -69\d\S* kHz|QPSK .* -68\d\S* kHz", shown) and "on the air" in shown


def test_a_remote_sensor_feeds_the_scanner(compiled, environment, tmp_path, replay_folder):
    bursts = [(200_000, 60_000, "QPSK", 0.2, 20), (230_000, 90_000, "FSK", -0.25, 40)]
    (0.05 * scene(1_200_000, *bursts)).tofile(tmp_path / "air.cf32")
    environment["SOAPY_SDR_PLUGIN_PATH"] = str(replay_folder)
    environment["JED_REPLAY_FILE"] = str(tmp_path / "air.cf32")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = ["--address", f"tcp://127.0.0.1:{probe.getsockname()[1]}"]
    start = partial(subprocess.Popen, env=environment, stdout=subprocess.PIPE, text=True)
    scripts = compiled("remote_scanner"), compiled("remote_sensor")
    with (
        start([sys.executable, scripts[0], *address]) as scanner,
        start([sys.executable, scripts[1], *address, "--driver", "jedreplay"]) as sensor,
    ):
        watchdog = threading.Timer(60, scanner.kill)
        watchdog.start()
        signals = (line for line in scanner.stdout if "label" in line)
        lines = "".join(next(signals, "") for _ in range(2))
        watchdog.cancel()
        scanner.kill()
        sensor.kill()
    assert re.findall(r"label \. (\w+)", lines) == ["QPSK", "FSK"]
    frequencies = [float(each) for each in re.findall(r"frequency \. ([^)]+)", lines)]
    assert frequencies == pytest.approx([434.4e6, 433.32e6], abs=2e4)


def test_routed_bursts_give_every_payload_to_stock_demodulators(compiled, environment):
    output = output_of(environment, compiled("route_to_demodulators"))
    dumps = re.findall(r"^0000: ((?:[0-9a-f]{2} )+)", output, re.MULTILINE)
    payloads = sorted(bytes.fromhex(each).decode() for each in dumps)
    assert payloads == [f"{label} payload {n}" for label in ("BPSK", "QPSK") for n in range(5)]


def test_embedded_block_and_headless_script(compiled, environment):
    for script in (compiled("embedded_classifier"), ROOT / "examples/headless.py"):
        assert len(re.findall("[BQ]PSK", output_of(environment, script))) == 10


def test_every_combination_of_optional_ports_compiles_and_runs(grcc, environment, tmp_path):
    made, connections = [], []

    def add(kind, **parameters):
        made.append({"name": f"b{len(made)}", "id": kind, "parameters": parameters, "states": {}})
        return made[-1]["name"]

    def source():
        head = add("blocks_head", num_items="5000")
        connections.append([add("jed_signal_source"), "0", head, "0"])
        return head

    def wire(block, stream_types, message_ports, after=None):
        connections.append([after or source(), "0", block, "0"])
        for port, (kind, length) in enumerate(stream_types):
            sink = add("blocks_null_sink", type=kind, vlen=str(length))
            connections.append([block, str(port), sink, "0"])
        for port in message_ports:
            connections.append([block, port, add("blocks_message_debug"), "print"])

    def subsets(*ports):
        return [list(filter(None, each)) for each in product(*[(None, port) for port in ports])]

    plain, vector = ("complex", 1), ("float", 28)
    for probabilities, baseband, ports in product(
        (False, True), (False, True), subsets("decisions")
    ):
        flags = {"probabilities": str(probabilities), "baseband": str(baseband)}
        classifier = add("jed_classifier", sample_rate="1", **flags)
        wire(classifier, [plain] + [vector] * probabilities + [plain] * baseband, ports)
    for ports in subsets("starts", "signals"):
        scanner = add("jed_scanner", sample_rate="1")
        wire(scanner, [], ports)
    for ports in subsets("truth", "decision", "score"):
        wire(add("jed_scorer"), [], ports, classifier)
    for labels in (["BPSK"], ["BPSK", "QPSK", "FSK"]):
        wire(add("jed_router", labels=repr(labels)), [plain] * (len(labels) + 1), [], classifier)
    for block in (classifier, scanner):
        sender = add("jed_scorer")
        wire(sender, [], [])
        connections.append([sender, "score", block, "reset"])
    options = {"id": "ports", "generate_options": "no_gui", "run_options": "run"}
    flowgraph = {"options": {"parameters": options, "states": {}}, "metadata": {"file_format": 1}}
    text = yaml.safe_dump(flowgraph | {"blocks": made, "connections": connections})
    (tmp_path / "ports.grc").write_text(text)
    result = grcc(tmp_path / "ports.grc")
    assert result.returncode == 0, result.stdout + result.stderr
    assert output_of(environment, tmp_path / "ports.py").count("(reason . end)") >= 4


def test_companion_refuses_an_impossible_setting(grcc, tmp_path):
    text = (ROOT / "examples/file_to_classifier.grc").read_text()
    (tmp_path / "bad.grc").write_text(text.replace("center: center or None", "center: 30000"))
    result = grcc(tmp_path / "bad.grc")
    assert result.returncode != 0
    assert "abs(center)" in result.stdout + result.stderr


def test_a_rule_a_model_file_and_callbacks_from_companion(grcc, environment, tmp_path):
    text = (ROOT / "examples/file_to_classifier.grc").read_text()
    chosen = f"model: file, model_file: {SHIPPED / 'paper.onnx'}, rule: jed.rules.Fixed(2000)"
    (tmp_path / "own.grc").write_text(text.replace("model: general", chosen))
    assert grcc(tmp_path / "own.grc").returncode == 0
    soundfile.write(tmp_path / "a.wav", burst(9000).real / 9, 48_000)
    script = f"""
from file_to_classifier import file_to_classifier
graph = file_to_classifier(path={str(tmp_path / "a.wav")!r})
graph.set_center(12000)
graph.set_symbol_rate(12000)
graph.run()
"""
    output = output_of({**environment, "PYTHONPATH": str(tmp_path)}, "-c", script)
    # The paper model is tuned to 2 samples a symbol, so 2000 of them are 4000 of the file's.
    counts = [int(count) for count in re.findall(r"count \. (\d+)", output)]
    assert counts == pytest.approx([4000, 4000, 1000], rel=0.03)


def test_the_bits_example_prints_every_digital_signals_packets(compiled, environment):
    output = output_of(environment, compiled("bits_of_every_signal"))
    assert {"QPSK", "16QAM", "OOK", "MSK", "FSK"} <= set(re.findall(r"\(label \. (\w+)\)", output))
    assert "(coding . Manchester)" in output
