import re
from dataclasses import replace

import numpy as np
import pytest
from gnuradio import jed
from gnuradio.jed.training.study import PRESETS, published, run_study
from gnuradio.jed.training.study.claims import judge
from gnuradio.jed.training.study.likelihood import posteriors
from gnuradio.jed.training.study.page import write_page
from support import LABELS

TINY = replace(
    PRESETS["small"],
    lengths={"symbol": [64], "sample": [128], "nuisance": [128, 1024]},
    examples={"symbol": 8, "sample": 8, "nuisance": 8},
    layers=[1, 1],
    hidden=[15, 20],
    batch=4,
    warm_up_steps=2,
    test_examples=150,
)


def test_the_likelihood_classifiers_posterior_is_calibrated():
    bursts = jed.generate("symbol", 3000, 256, seed=2)
    posterior = posteriors(bursts, LABELS, [16, 256])
    right = np.array(LABELS)[posterior.argmax(2)] == bursts.truth["label"][:, None]
    # Only the true posterior is right as often as it claims to be.
    np.testing.assert_allclose(right.mean(0), posterior.max(2).mean(0), atol=0.025)
    assert right.mean(0)[1] > right.mean(0)[0] + 0.15


def test_the_published_tables_average_to_the_papers_headlines():
    assert round(published.by_length(128)[1024], 2) == 0.66
    assert round(published.by_length(1024)[2048], 2) == 0.75


def test_the_full_preset_has_the_papers_sizes():
    full = PRESETS["full"]
    assert len(full.candidates()) == 3 * 4 * 5
    last = full.recipe(full.candidates()[-1]).stages[-1]
    assert last.steps * last.batch == 30 * 0.8 * 2_000_000


def test_a_study_runs_resumes_and_writes_its_page(tmp_path):
    results = run_study(TINY, tmp_path, jobs=2)
    page = write_page(results, tmp_path).read_text()
    assert all((tmp_path / name).exists() for name in re.findall(r"\]\((\w+\.png)\)", page))
    verdicts = {claim.text: claim.verdict for claim in judge(results)}
    # Networks this untrained can bear out none of these.
    assert {verdict for text, verdict in verdicts.items() if "reaches 75%" in text} == {
        "beyond the budget"
    }
    assert {verdict for text, verdict in verdicts.items() if "shown 512" in text} == {
        "did not hold"
    }

    kept = {path: path.stat().st_mtime_ns for path in (tmp_path / "networks").iterdir()}
    for path in (tmp_path / "networks").glob("sample-128-1.*"):
        path.unlink()
        del kept[path]
    assert run_study(TINY, tmp_path) == results
    assert all(path.stat().st_mtime_ns == time for path, time in kept.items())
    with pytest.raises(jed.JedError, match="another preset"):
        run_study(replace(TINY, seed=1), tmp_path)
