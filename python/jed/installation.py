"""Where the parts of gr-jed that are not Python were installed."""

from __future__ import annotations

from pathlib import Path


def block_folder() -> Path | None:
    """Every way of installing puts Companion's files under a prefix that also holds the package."""
    folders = (each / "share/gnuradio/grc/blocks" for each in Path(__file__).absolute().parents)
    return next((each for each in folders if (each / "jed.tree.yml").is_file()), None)
