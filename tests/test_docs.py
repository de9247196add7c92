"""The examples in the docs and docstrings run."""

import doctest
import importlib
import re
import subprocess
import sys

import pytest
from gnuradio.jed.training import load_recipe
from support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def fenced(language):
    pattern = re.compile(f"```{language}\n(.*?)```", re.DOTALL)
    return {
        page.name: "\n".join(found)
        for page in PAGES
        if (found := pattern.findall(page.read_text()))
    }


@pytest.mark.parametrize(
    "module",
    [
        "datasets.spellings",
        "engine",
        "rules",
        "synthesis.scenario",
        "units",
        "recordings.names",
        "training.data",
        "pipeline",
        "inspection.inspector",
        "spatial.metrics",
    ],
)
def test_docstrings(module):
    results = doctest.testmod(importlib.import_module(f"gnuradio.jed.{module}"))
    assert results.attempted and not results.failed


@pytest.mark.parametrize("page", fenced("python"))
def test_python_examples(page, tmp_path):
    subprocess.run([sys.executable, "-c", fenced("python")[page]], cwd=tmp_path, check=True)


def test_the_example_recipe_loads(tmp_path):
    (tmp_path / "a.toml").write_text(fenced("toml")["training.md"])
    assert load_recipe(tmp_path / "a.toml").steps > 0


def test_links_lead_somewhere():
    links = [
        (page, link)
        for page in PAGES
        for link in re.findall(r"\]\(([^)#:]+)[)#]", page.read_text())
    ]
    assert links and [link for page, link in links if not (page.parent / link).exists()] == []
