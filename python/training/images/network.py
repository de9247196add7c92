"""The paper's network: a convolutional encoder, a block of 1 x 1 layers, and a mirrored decoder."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod

import torch
from torch import Tensor, nn
from torch.nn import functional

from ...errors import SettingError, check_count
from ...tiling import Pair

LEAK = 0.1


@dataclass(frozen=True)
class Layer:
    """One layer of the encoder. A pair is of rows and columns, and a number stands for both."""

    channels: int
    kernel: Pair | int
    stride: Pair | int = 1

    def __post_init__(self) -> None:
        check_count("channels", self.channels, 1, 4096)
        for kernel, stride in self.axes:
            check_count("stride", stride, 1, 16)
            check_count("kernel", kernel, stride, 63)

    @property
    def axes(self) -> list[Pair]:
        """The kernel and the stride, for rows and then for columns."""
        pairs = [
            each if isinstance(each, Sequence) else (each, each)
            for each in (self.kernel, self.stride)
        ]
        if any(len(each) != 2 for each in pairs):
            raise SettingError("a kernel or a stride is one number or two")
        return list(zip(*pairs, strict=True))


class Convolution(nn.Module):
    """Divides a size by exactly its stride or, transposed, multiplies it.

    The kernel is kept as a matrix, which gets the optimiser that suits matrices.
    """

    def __init__(self, inputs: int, outputs: int, layer: Layer, transposed: bool = False) -> None:
        super().__init__()
        self.kernel, self.stride = zip(*layer.axes, strict=True)
        self.transposed = transposed
        first, second = (inputs, outputs) if transposed else (outputs, inputs)
        taps = inputs * prod(self.kernel) / (prod(self.stride) if transposed else 1)
        self.weight = nn.Parameter(torch.randn(first, second * prod(self.kernel)) / taps**0.5)
        self.bias = nn.Parameter(torch.zeros(outputs))
        self._shape = first, *self.kernel, second
        # An odd overlap's extra pixel is put at both ends, and the last output is then dropped.
        self.padding = [(kernel - stride + 1) // 2 for kernel, stride in layer.axes]
        self._odd = [(kernel - stride) % 2 for kernel, stride in layer.axes]
        if any(odd and stride == 1 for odd, stride in zip(self._odd, self.stride, strict=True)):
            raise SettingError("a kernel must be odd where its stride is 1")

    @property
    def filters(self) -> Tensor:
        return self.weight.view(self._shape).permute(0, 3, 1, 2)

    def forward(self, image: Tensor) -> Tensor:
        if self.transposed:
            return functional.conv_transpose2d(
                image, self.filters, self.bias, self.stride, self.padding, self._odd
            )
        return functional.conv2d(image, self.filters, self.bias, self.stride, self.padding)

    def reads(self, axis: int, first: int, last: int) -> Pair:
        """The first and last inputs that these outputs depend on."""
        kernel, stride, padding = self.kernel[axis], self.stride[axis], self.padding[axis]
        if self.transposed:
            return -((kernel - 1 - first - padding) // stride), (last + padding) // stride
        return first * stride - padding, last * stride - padding + kernel - 1


class EncoderDecoder(nn.Module):
    """Maps [batch, inputs, rows, columns] to [batch, outputs, rows, columns].

    Sizes must be multiples of `stride`. With `skips`, each encoder layer's output is also added
    to the decoder's at the same size, which keeps edges sharp in a small network.
    """

    def __init__(
        self,
        inputs: int,
        outputs: int,
        encoder: Sequence[Layer],
        hidden: Sequence[int] = (),
        skips: bool = False,
    ) -> None:
        super().__init__()
        if not encoder:
            raise SettingError("the encoder needs at least one layer")
        self.inputs, self.skips = inputs, skips
        widths = [layer.channels for layer in encoder]
        self.encoder = nn.ModuleList(map(Convolution, [inputs, *widths], widths, encoder))
        inner = [widths[-1], *hidden]
        self.hidden = nn.ModuleList(
            map(Convolution, inner, hidden, [Layer(width, 1) for width in hidden])
        )
        below = [*widths[-2::-1], outputs]
        self.decoder = nn.ModuleList(
            Convolution(*each, transposed=True)
            for each in zip([inner[-1], *below], below, encoder[::-1], strict=False)
        )
        self.stride: Pair = (
            prod(each.axes[0][1] for each in encoder),
            prod(each.axes[1][1] for each in encoder),
        )

    @property
    def layers(self) -> list[Convolution]:
        return [each for each in self.modules() if isinstance(each, Convolution)]

    @property
    def margin(self) -> Pair:
        """The input that a window needs on each side, so that no padding reaches its output."""
        margins = []
        for axis, stride in enumerate(self.stride):
            first, last = 0, stride - 1
            for layer in reversed(self.layers):
                first, last = layer.reads(axis, first, last)
            margins.append(-(-max(-first, last - stride + 1) // stride) * stride)
        return margins[0], margins[1]

    def forward(self, image: Tensor) -> Tensor:
        kept = []
        for layer in self.encoder:
            image = functional.leaky_relu(layer(image), LEAK)
            kept.append(image)
        for layer in self.hidden:
            image = functional.leaky_relu(layer(image), LEAK)
        for layer, skipped in zip(self.decoder, kept[-2::-1], strict=False):
            image = layer(image)
            image = functional.leaky_relu(image + skipped if self.skips else image, LEAK)
        return self.decoder[-1](image)
