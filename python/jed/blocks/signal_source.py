"""The C++ source block, with settings as keywords."""

from __future__ import annotations

from typing import Any

from .. import _blocks
from ..errors import SettingError, check_count
from ..synthesis.scenario import Scenario


class signal_source(_blocks.signal_source):
    """An endless stream of test bursts. Each one's first sample carries the tag `jed_truth`.

    Args:
        scenario: "general", or the JED paper's "symbol", "sample" or "nuisance".
        burst_length: samples a burst.
        seed: one seed gives the same samples whatever the buffer sizes.
        settings: changes to the scenario, as for `Scenario`, such as ``snr_db=(5, 20)``.
    """

    def __init__(
        self, scenario: str = "nuisance", burst_length: int = 4096, seed: int = 0, **settings: Any
    ) -> None:
        check_count("burst_length", burst_length, 1)
        check_count("seed", seed, 0, 2**64 - 1)
        super().__init__(Scenario(scenario, **settings), int(burst_length), int(seed))
        self._settings = {"preset": scenario, **settings}

    def update(self, **settings: Any) -> None:
        """Change the `scenario`, `burst_length` or any setting. A new burst starts at once."""
        length = settings.pop("burst_length", None)
        if "seed" in settings:
            raise SettingError("update cannot change the seed")
        if "scenario" in settings:
            settings["preset"] = settings.pop("scenario")
        population = Scenario(**{**self._settings, **settings})
        if length is not None:
            check_count("burst_length", length, 1)
            self.set_burst_length(int(length))
        self.set_scenario(population)
        self._settings.update(settings)
