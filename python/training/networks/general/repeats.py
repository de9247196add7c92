"""How much the signal repeats at the lags to which the tuner brings OFDM's cyclic prefix."""

from __future__ import annotations

import torch
from torch import Tensor

from ....tuning.plan import PREFIX_LAGS
from ..fixed import FixedModule, regroup
from .parts import STRIDE, complex_products, power_of

PAST = max(PREFIX_LAGS)
MEASURES = 3 * len(PREFIX_LAGS)


class Repeats(FixedModule):
    def __init__(self) -> None:
        super().__init__()
        self.to_complex = self.table(complex_products(len(PREFIX_LAGS)) / STRIDE)

    def forward(
        self, samples: Tensor, past: Tensor, sums: Tensor, frames: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Read [batch, frames, 2 * STRIDE] at unit power, after `past`, which is [batch, 2, PAST].

        Returns [batch, frames, MEASURES], and the next `past` and `sums`.
        """
        current = regroup(samples, 2, STRIDE)
        stream = torch.cat([past, regroup(current.transpose(1, 2), -1)], 2)
        earlier = torch.cat([stream[:, :, PAST - lag : -lag] for lag in PREFIX_LAGS], 1)
        earlier = regroup(earlier, -1, STRIDE).transpose(1, 2)
        products = regroup(current @ earlier.transpose(2, 3), 1, -1) @ self.to_complex
        correlation = regroup(products, 2, -1)
        # A drifting carrier turns the correlation, so its power is added up as well.
        sums = sums + torch.cat([correlation, power_of(correlation)], 2).cumsum(1)
        coherent, powers = sums.split([2, 1], 2)
        strength = regroup(power_of(coherent), -1) / frames
        measures = [strength, strength / frames, regroup(powers, -1) / frames]
        return torch.cat(measures, 2) * STRIDE + 0.3, stream[:, :, -PAST:], sums[:, -1:]
