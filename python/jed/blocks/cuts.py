"""Where a source's tags break a stream, and what they say of the samples that follow."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container, Iterable
from dataclasses import replace
from typing import Any

from ..anchor import Anchor

RESET_TAGS = ("rx_freq", "rx_rate", "rx_time")
END_TAG = "rx_eob"


def cuts_in(
    tags: Iterable[Any], first: int, reset_keys: Container[str | None] = RESET_TAGS
) -> list[tuple[tuple[int, bool], dict[str, Any]]]:
    """Each cut's distance from sample `first`, whether it is a reset, and its tags' values."""
    cuts: defaultdict[tuple[int, bool], dict[str, Any]] = defaultdict(dict)
    for tag in tags:
        key = str(tag.key)
        if key in reset_keys:
            cuts[tag.offset - first, True][key] = tag.value
        if key == END_TAG:
            cuts[tag.offset - first + 1, False][key] = tag.value
    return sorted(cuts.items(), key=lambda each: each[0])


def at_given_rate(anchor: Anchor, sample_rate: float) -> Anchor:
    """The rate that was given wins, because a tag's passes through a resampler unchanged."""
    return anchor if sample_rate == 1 else replace(anchor, sample_rate=sample_rate)
