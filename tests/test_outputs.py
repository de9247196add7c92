"""Annotations, models and other outputs never cost the user a file or an edit."""

import json
import os
import resource
import signal
import threading
from dataclasses import replace

import numpy as np
import pytest
from gnuradio import jed
from gnuradio.jed.cli import main, scan
from gnuradio.jed.files import atomic_write, locked
from gnuradio.jed.recordings.annotating import Annotator
from gnuradio.jed.workers import WorkerError, map_in_workers
from support import gr_jed, scene

RATE = 250e3
FOUND = jed.Signal(
    start=10_000, count=30_000, label="QPSK", confidence=0.9, center=0.16 * RATE, bandwidth=1e4
)
MINE = {"core:sample_start": 5, "core:label": "mine"}


@pytest.fixture
def path(tmp_path):
    scene(60_000, (10_000, 30_000, "QPSK", 0.16, 16)).tofile(tmp_path / "a.sigmf-data")
    meta = {
        "global": {"core:datatype": "cf32_le", "core:sample_rate": RATE},
        "captures": [{"core:sample_start": 0}],
        "annotations": [],
    }
    (tmp_path / "a.sigmf-meta").write_text(json.dumps(meta))
    return tmp_path / "a.sigmf-meta"


def edit(path, info=(), **parts):
    meta = json.loads(path.read_text()) | parts
    meta["global"].update(info)
    path.write_text(json.dumps(meta))


def annotator(path, output=None, **options):
    return Annotator(jed.open_recording(path, **options), output or path)


def labels(path):
    return [each.label for each in jed.open_recording(path).annotations()]


def test_an_edit_and_another_scan_made_meanwhile_are_kept(path):
    first, second = annotator(path), annotator(path)
    edit(path, {"core:author": "me"}, annotations=[MINE])
    first.write([FOUND])
    second.write([replace(FOUND, start=45_000, count=9000, label="FSK")])
    assert labels(path) == ["mine", "QPSK", "FSK"] and "core:author" in path.read_text()


def test_a_writer_waits_for_the_lock_and_reads_what_its_holder_wrote(path):
    writer = threading.Thread(target=annotator(path).write, args=([FOUND],))
    with locked(path) as text:
        writer.start()
        writer.join(0.2)
        assert writer.is_alive()
        with atomic_write(path) as file:
            file.write(json.dumps(json.loads(text) | {"annotations": [MINE]}).encode())
    writer.join()
    assert labels(path) == ["mine", "QPSK"]


def test_permissions_and_links_are_kept_and_a_read_only_file_is_refused(path):
    path.chmod(0o600)
    (link := path.with_name("link.sigmf-meta")).symlink_to(path)
    annotator(path, link).write([FOUND])
    assert path.stat().st_mode & 0o777 == 0o600 and link.is_symlink() and labels(path) == ["QPSK"]
    path.chmod(0o444)
    with pytest.raises(jed.JedError, match="read-only"):
        annotator(path)


@pytest.mark.parametrize("rate", [RATE, None])
def test_scanning_again_adds_only_new_signals(path, rate, capsys):
    edit(path, {"core:sample_rate": rate})
    for options in ([], ["--start", "1234"], ["--start", "20k"], ["--sensitivity", "1"]):
        assert main(["scan", str(path), "--annotate", str(path), *options]) == 0
    assert labels(path) == ["QPSK"]
    scale = rate or 1
    beside = replace(FOUND, center=-0.2 * scale, bandwidth=0.04 * scale, label="FSK")
    on_top = replace(FOUND, center=0.16 * scale, bandwidth=0.001 * scale, label="CW")
    annotator(path).write([beside, on_top])
    assert sorted(labels(path)) == ["CW", "FSK", "QPSK"]


def test_extensions_as_an_object_stay_one(path):
    edit(path, {"core:extensions": {"antenna": "optional"}})
    annotator(path).write([FOUND])
    extensions = json.loads(path.read_text())["global"]["core:extensions"]
    assert extensions == {"antenna": "optional", "jed": "optional"}


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"annotations": [MINE, {"core:sample_start": "7"}]}, "annotation 2: core:sample_start"),
        ({"annotations": [3]}, "annotations must be a list of objects"),
        ({"annotations": {"a": 1}}, "annotations must be a list of objects"),
        ({"info": {"core:extensions": "antenna"}}, "core:extensions must be a list"),
    ],
)
def test_metadata_that_cannot_take_annotations_is_refused_before_the_scan(path, change, cause):
    edit(path, **change)
    with pytest.raises(jed.JedError, match=cause):
        annotator(path)


def test_signals_are_printed_if_the_metadata_is_spoilt_meanwhile(path, monkeypatch, capsys):
    feed = scan.feed
    monkeypatch.setattr(scan, "feed", lambda *given: path.write_text("{") and feed(*given))
    assert main(["scan", str(path), "--annotate", str(path)]) == 1
    said = capsys.readouterr()
    assert "QPSK" in said.out and "not valid SigMF" in said.err and path.read_text() == "{"


@pytest.mark.parametrize("captures", [[], [{"core:sample_start": 0}]])
@pytest.mark.parametrize("name", ["a.sigmf-meta", "b.sigmf-meta"])
def test_a_given_frequency_goes_into_the_metadata(path, name, captures):
    edit(path, captures=captures)
    annotator(path, path.with_name(name), frequency=433.92e6).write([FOUND])
    again = jed.open_recording(path.with_name(name))
    assert again.anchors[0].frequency == 433.92e6
    assert again.annotations()[0].center == pytest.approx(0.16)


def test_a_corrected_rate_keeps_every_annotation_on_its_signal(path):
    edges = {"core:freq_lower_edge": -3e5, "core:freq_upper_edge": -1e5}
    edit(path, {"core:sample_rate": 1e6}, annotations=[MINE | edges])
    annotator(path, copy := path.with_name("b.sigmf-meta"), sample_rate=RATE).write([FOUND])
    with pytest.warns(UserWarning, match="keeps its own core:sample_rate"):
        annotator(path, sample_rate=RATE).write([FOUND])
    for each, rate in ((jed.open_recording(copy), RATE), (jed.open_recording(path), 1e6)):
        assert each.sample_rate == rate
        np.testing.assert_allclose([mark.center for mark in each.annotations()], [-0.2, 0.16])


def test_a_file_that_appears_at_a_new_output_is_left_alone(path):
    writer = annotator(path, output := path.with_name("b.sigmf-meta"))
    output.write_text("mine")
    with pytest.raises(jed.JedError, match="already exists"):
        writer.write([FOUND])
    new = path.with_name("new")
    with pytest.raises(jed.JedError, match="already exists"), atomic_write(new, replace=False):
        new.write_text("mine")
    assert output.read_text() == new.read_text() == "mine"
    assert len(list(path.parent.iterdir())) == 4


def test_train_leaves_a_file_that_appears_and_then_resumes(tmp_path, monkeypatch, capsys):
    from gnuradio.jed.training.images import pipeline

    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.toml").write_text(
        'task = "relays"\nsteps = 2\nbatch = 1\n[network]\nencoder = [{channels = 4, kernel = 3}]\n'
    )
    output, descend = tmp_path / "a.onnx", pipeline.descend
    with monkeypatch.context() as patch:
        patch.setattr(pipeline, "descend", lambda *a: output.write_text("mine") and descend(*a))
        assert main(["train", "a.toml"]) == 1
    assert "appeared during training" in capsys.readouterr().err and output.read_text() == "mine"
    output.unlink()
    assert main(["train", "a.toml"]) == 0 and output.stat().st_size > 1000


@pytest.mark.parametrize("name", ["a.sigmf-data/b.png", "folder.png"])
def test_an_output_that_cannot_be_opened_is_named(path, name):
    (path.parent / "folder.png").mkdir()
    with pytest.raises(OSError) as error, atomic_write(path.parent / name):
        pass
    assert error.value.filename == str(path.parent / name)


def test_an_output_that_cannot_be_written_is_named(tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (999, 999))

    result = gr_jed("generate", "a.cf32", cwd=tmp_path, preexec_fn=limit)
    assert result.stderr == "gr_jed: a.cf32: File too large\n"


def test_a_killed_worker_fails_its_own_task_and_no_other():
    tasks = [signal.SIGCONT, signal.SIGKILL, signal.SIGKILL, signal.SIGCONT]
    results = list(map_in_workers(signal.raise_signal, tasks, 2, lambda _, error: str(error)))
    assert [each and "died (Killed)" in each for each in results] == [None, True, True, None]
    with pytest.raises(WorkerError, match="status 3"):
        list(map_in_workers(os._exit, [3], 1))


def test_scan_reports_the_file_whose_worker_died(path):
    (path.parent / "sitecustomize.py").write_text(
        "import os, sys\n"
        "sys.addaudithook(lambda event, given: "
        "event == 'open' and str(given[0]).endswith('fatal.cf32') and os.kill(os.getpid(), 9))"
    )
    (fatal := path.with_name("fatal.cf32")).write_bytes(bytes(800))
    result = gr_jed(
        "scan", fatal, path, "--jobs", 2, env=os.environ | {"PYTHONPATH": str(path.parent)}
    )
    assert result.returncode == 1 and "QPSK" in result.stdout
    assert f"{fatal}: a worker process died" in result.stderr
