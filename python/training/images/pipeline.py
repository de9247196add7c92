"""From an image recipe to a finished model file."""

from __future__ import annotations

import os
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from ...errors import ModelError, SettingError
from ...tiling import IMAGE, KEY, OUTPUT, ImageMetadata, ImageModel
from ..descent import descend, place
from ..exporting import TOLERANCE, trace, write_checked
from ..pipeline import check_output, finishing, training_on
from .network import EncoderDecoder
from .recipe import ImageRecipe
from .windows import windowed_loss


def train_on_windows(
    recipe: ImageRecipe,
    output: Path | str,
    *,
    device: str = "auto",
    threads: int | None = None,
    progress: bool = True,
) -> ImageModel | None:
    """Train, resuming from the checkpoint beside `output` if there is one, and export.

    Under torchrun the processes share each batch; the first writes the model and returns it.
    """
    output, task = Path(output), recipe.build_task()
    check_output(output)
    torch.manual_seed(recipe.seed)
    network = recipe.build_network(task)
    if any(np.remainder(task.window, network.stride)):
        raise SettingError(f"the window must be a multiple of the stride, {network.stride}")
    with training_on(device, threads) as chosen:
        rank, processes = place()
        size, margin = -(-recipe.batch // processes), network.margin

        def loss_at(trained: nn.Module, step: int) -> Tensor:
            batches = task.batches((recipe.seed, rank), step, size, margin)
            return torch.stack(
                [windowed_loss(trained, each, task.pixel_loss) for each in batches]
            ).mean()

        checkpoint = output.with_suffix(".checkpoint.npz")
        descend(network.to(chosen), recipe, checkpoint, loss_at, progress)
    if int(os.environ.get("RANK", 0)) > 0:
        return None
    settings = task.settings | recipe.settings
    metadata = ImageMetadata(recipe.task, network.stride, margin, settings, recipe.training_keys())
    with finishing(output) as draft:
        export_image_model(network, draft, metadata)
    return ImageModel(output)


def export_image_model(network: EncoderDecoder, path: Path, metadata: ImageMetadata) -> ImageModel:
    """Write `network` to `path`, unless its tiles disagree with one pass in PyTorch."""
    network = network.cpu().eval()
    sizes = np.multiply(metadata.margin, 2) + np.multiply(metadata.stride, 5)
    image = torch.randn(1, network.inputs, *sizes)
    graph = trace(network, {IMAGE: image}, [OUTPUT], {IMAGE: [2, 3], OUTPUT: [2, 3]})
    onnx.helper.set_model_props(graph, {KEY: metadata.to_json()})
    with torch.no_grad():
        expected = network(image)[0].numpy()

    def check(trial: Path) -> None:
        tiled = ImageModel(trial).run(image[0].numpy(), tile_pixels=sizes.prod() // 9)
        if not np.abs(tiled - expected).max() < TOLERANCE * max(1, np.abs(expected).max()):
            raise ModelError("the exported model differs from PyTorch; check its margin")

    write_checked(graph, path, check)
    return ImageModel(path)
