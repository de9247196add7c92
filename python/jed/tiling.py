"""A fully convolutional ONNX model, run on an image of any size one tile at a time."""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import product
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from .errors import ModelError, check_count
from .metadata import stored_fields
from .model import SHIPPED, Floats, one_line, open_session

KEY = "jed_image"
FORMAT_VERSION = 1
IMAGE, OUTPUT = "image", "output"
IMAGE_MODELS = SHIPPED / "images"
TILE_PIXELS = 1 << 19

Pair = tuple[int, int]
Settings = TypeVar("Settings")


@dataclass(frozen=True)
class ImageMetadata:
    """Pairs are of rows and columns. docs/models.md gives the meaning of each field."""

    task: str
    stride: Pair
    margin: Pair
    settings: dict[str, Any] = field(default_factory=dict)
    training: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name, lowest in (("stride", 1), ("margin", 0)):
            rows, columns = getattr(self, name)
            for each in (rows, columns):
                check_count(name, each, lowest, 512)
            object.__setattr__(self, name, (int(rows), int(columns)))
        if any(np.remainder(self.margin, self.stride)):
            raise ModelError("its margin must be a multiple of its stride")
        object.__setattr__(self, "settings", dict(self.settings))

    def to_json(self) -> str:
        return json.dumps({"format_version": FORMAT_VERSION, **vars(self)})

    @classmethod
    def from_json(cls, text: str) -> ImageMetadata:
        with stored_fields(text, FORMAT_VERSION) as fields:
            return cls(**fields)


class ImageModel:
    """Turns [channels, rows, columns] into as many rows and columns. Threads may share it."""

    def __init__(self, path: Path, task: str | None = None) -> None:
        try:
            self._session = open_session(path)
            entries = self._session.get_modelmeta().custom_metadata_map
            if KEY not in entries:
                raise ModelError(f"it has no '{KEY}' metadata, so it is not a model of images")
            self.metadata = ImageMetadata.from_json(entries[KEY])
            if task not in (None, self.metadata.task):
                raise ModelError(f"it is a {self.metadata.task} model, not a {task}")
            self._try_out()
        except ModelError as error:
            raise ModelError(f"cannot use the model {path}: {error}") from None

    def settings_as(self, kind: Callable[..., Settings]) -> Settings:
        try:
            return kind(**self.metadata.settings)
        except (TypeError, ValueError) as error:
            raise ModelError(
                f"the {self.metadata.task} model's settings are not valid: {error}"
            ) from None

    def whole(self, image: Floats) -> Floats:
        """One pass, whose memory grows with the image."""
        _, rows, columns = image.shape
        extra = [(0, int(each)) for each in np.negative([rows, columns]) % self.metadata.stride]
        padded = np.pad(image, [(0, 0), *extra]) if np.any(extra) else image
        output = self._session.run([OUTPUT], {IMAGE: np.ascontiguousarray(padded[None])})[0]
        return output[0, :, :rows, :columns]

    def run(self, image: Floats, inset: Pair = (0, 0), tile_pixels: int = TILE_PIXELS) -> Floats:
        """What `whole` gives, less `inset` rows and columns on each side, in bounded memory."""
        sizes = np.subtract(image.shape[1:], np.multiply(2, inset))
        output = np.empty((self.outputs, *sizes), np.float32)
        # Tiles are square unless the image is too narrow for that.
        side = min(round(tile_pixels**0.5), *sizes.clip(1))
        lengths = (
            [side, tile_pixels // side] if sizes[0] < sizes[1] else [tile_pixels // side, side]
        )
        cuts = map(_cuts, sizes, inset, lengths, self.metadata.stride, self.metadata.margin)
        for rows, columns in product(*cuts):
            read, kept, placed = zip(rows, columns, strict=True)
            output[(..., *placed)] = self.whole(image[(..., *read)])[(..., *kept)]
        return output

    def _try_out(self) -> None:
        try:
            self.inputs: int = self._session.get_inputs()[0].shape[1]
            shape = tuple(np.multiply(self.metadata.stride, (2, 3)))
            self.outputs, *sizes = self.whole(np.zeros((self.inputs, *shape), np.float32)).shape
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            raise ModelError(f"it does not meet the contract: {one_line(error)}") from None
        if tuple(sizes) != shape:
            raise ModelError("its output is not the size of its input")


def _cuts(
    size: int, inset: int, length: int, stride: int, margin: int
) -> list[tuple[slice, slice, slice]]:
    """Along one axis: what each tile reads, what it keeps of that, and where that goes."""
    cuts = []
    for first in range(0, size, length):
        low, high = first + inset, min(first + length, size) + inset
        start = max(0, low // stride * stride - margin)
        read = slice(start, -(-high // stride) * stride + margin)
        cuts.append((read, slice(low - start, high - start), slice(first, first + length)))
    return cuts


def load_image_model(task: str, model: str | PathLike[str] | ImageModel | None) -> ImageModel:
    """The shipped model for a task, or an .onnx file for it."""
    if isinstance(model, ImageModel):
        return model
    if model is None:
        return _load_shipped(task)
    if not Path(model).is_file():
        raise ModelError(f"there is no file {model}")
    return ImageModel(Path(model), task)


@lru_cache
def _load_shipped(task: str) -> ImageModel:
    return ImageModel(IMAGE_MODELS / f"{task}.onnx", task)
