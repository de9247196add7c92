"""Dividing a data set by recording, so that no test example has a relative in training."""

from __future__ import annotations

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import JedError
from ..files import atomic_write
from .dataset import Dataset

FORMAT_VERSION = 1
TRAINING, VALIDATION, TEST = range(3)
HELD_OUT = {"validation": VALIDATION, "test": TEST}
VALIDATION_SHARE, TEST_SHARE = 0.1, 0.2


def split_path(model: Path) -> Path:
    return model.with_suffix(".split.json")


@dataclass(frozen=True)
class Split:
    """For each file's fingerprint: its name, and its recordings that were held out, by number."""

    files: dict[str, dict[str, Any]]

    @classmethod
    def draw(cls, data: Dataset, seed: int, validates: bool = True) -> Split:
        """Hold out the same share of each label's recordings, but never a label's last."""
        # A copy of a file goes wherever the file does.
        parts = dict(zip(data.fingerprints, range(len(data.parts)), strict=True))
        labels_in = [data.labels[data.firsts[at] : data.firsts[at + 1]] for at in parts.values()]
        is_one = [data.parts[at].is_one_recording for at in parts.values()]
        commonest = [
            np.bincount(each).argmax(keepdims=True) if one else each
            for each, one in zip(labels_in, is_one, strict=True)
        ]
        kinds, random = np.concatenate(commonest), np.random.default_rng(seed)
        roles = np.full(len(kinds), TRAINING)
        for kind in np.unique(kinds):
            members = random.permutation(np.nonzero(kinds == kind)[0])
            tests = max(round(TEST_SHARE * len(members)), len(members) > 1)
            roles[members[:tests]] = TEST
            roles[members[tests:][: round(VALIDATION_SHARE * len(members)) * validates]] = (
                VALIDATION
            )
        by_part = np.split(roles, np.cumsum([len(each) for each in commonest])[:-1])
        trained = {
            label
            for own, each in zip(by_part, labels_in, strict=True)
            for label in np.unique(each[np.broadcast_to(own, each.shape) == TRAINING])
        }
        for own, each, one in zip(by_part, labels_in, is_one, strict=True):
            if one and not trained.issuperset(each):
                own[:] = TRAINING
                trained.update(each)
        return cls(
            {
                fingerprint: {
                    "name": data.parts[at].path.name,
                    **{
                        name: np.nonzero(own == role)[0].tolist() for name, role in HELD_OUT.items()
                    },
                }
                for (fingerprint, at), own in zip(parts.items(), by_part, strict=True)
            }
        )

    def after(self, earlier: Split) -> Split:
        """For a model that was added to. What either split trained on is not held out."""
        files = earlier.files | self.files
        for key in earlier.files.keys() & self.files.keys():
            ours, theirs = self.files[key], earlier.files[key]
            files[key] = ours | {name: sorted({*ours[name]} & {*theirs[name]}) for name in HELD_OUT}
        return Split(files)

    def examples(self, data: Dataset, role: int) -> NDArray[np.intp]:
        """Their numbers. Those in a file that the split never met are all for testing."""
        roles = np.full(len(data), TEST)
        for at, (part, fingerprint) in enumerate(zip(data.parts, data.fingerprints, strict=True)):
            if entry := self.files.get(fingerprint):
                own = roles[data.firsts[at] : data.firsts[at + 1]]
                own[:] = TRAINING
                for name, held_out in HELD_OUT.items():
                    own[slice(None) if part.is_one_recording and entry[name] else entry[name]] = (
                        held_out
                    )
        return np.nonzero(roles == role)[0]

    def save(self, path: Path) -> None:
        with atomic_write(path) as file:
            file.write(json.dumps({"format_version": FORMAT_VERSION, "files": self.files}).encode())

    @classmethod
    def load(cls, path: Path) -> Split:
        try:
            fields = json.loads(path.read_bytes())
            is_newer = fields["format_version"] > FORMAT_VERSION
            files = {
                key: {
                    "name": entry["name"],
                    **{name: [int(n) for n in entry[name]] for name in HELD_OUT},
                }
                for key, entry in ({} if is_newer else fields["files"]).items()
            }
        except (ValueError, KeyError, TypeError, AttributeError, OverflowError):
            raise JedError(f"{path} is damaged or is not a split") from None
        if is_newer:
            raise JedError(f"{path} is from a newer gr-jed; upgrade to read it")
        return cls(files)
